"""The kernel cache, each time in new processes."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

import rmlang
from rmlang import jit

KERNEL = """
import numpy as np
from helper import item
from rmlang.jit import kernel

@kernel
def first(values):
    return item(values[:1])

print(first(np.array([1.0, 2.0])))
"""
HELPER = """
from rmlang.jit import routine

@routine
def item(values):
    return values[{}]
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/main.py").write_text(KERNEL)

    def start(expression="0", **variables):
        (tmp_path / "code/helper.py").write_text(HELPER.format(expression))
        environment = {"RMLANG_CACHE": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"}
        environment = os.environ | environment | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
        command = [sys.executable, tmp_path / "code/main.py"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return lambda **options: subprocess.Popen(command, env=environment, **pipes, **options)

    return start


def test_compiles_once_and_again_when_a_callee_or_the_bounds_check_changes(start):
    printed, message = start()().communicate()
    assert (printed, message.count("Compiling")) == ("1.0\n", 1)
    assert start()().communicate() == ("1.0\n", "")
    assert start("1")().communicate()[0] == "2.0\n"  # past the slice, and unchecked
    assert "IndexError" in start("1", NUMBA_BOUNDSCHECK="1")().communicate()[1]


def test_another_copy_of_the_code_says_that_it_compiles(start, tmp_path):
    launch = start()
    launch().communicate()
    shutil.copytree(tmp_path / "code", tmp_path / "copy")
    environment = os.environ | {"RMLANG_CACHE": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"}
    command = [sys.executable, tmp_path / "copy/main.py"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "Compiling" in finished.stderr


def test_first_runs_at_once_leave_a_sound_cache(start):
    launch = start()
    outputs = [process.communicate() for process in [launch(), launch(), launch()]]
    assert [printed for printed, _ in outputs] == ["1.0\n"] * 3
    assert launch().communicate() == ("1.0\n", "")


def test_works_with_no_writable_cache_and_writes_nothing_beside_the_code(start, tmp_path):
    (tmp_path / "file").touch()
    printed, message = start(RMLANG_CACHE=str(tmp_path / "file"))().communicate()
    assert printed == "1.0\n"
    assert "RMLANG_CACHE" in message
    assert sorted(path.name for path in (tmp_path / "code").iterdir()) == ["helper.py", "main.py"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_mended(start, tmp_path, pattern):
    launch = start()
    launch().communicate()
    for kept in (0, 0.5):
        (path,) = (tmp_path / "cache").rglob(pattern)
        os.truncate(path, int(kept * path.stat().st_size))
        printed, message = launch().communicate()
        assert (printed, message.splitlines()[1:]) == ("1.0\n", ["  __main__: first"])
    assert launch().communicate() == ("1.0\n", "")


def little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_full_disk_only_costs_time(start, tmp_path):
    launch = start()
    printed, message = launch(preexec_fn=little_room).communicate()
    assert (printed, message.count("RMLANG_CACHE")) == ("1.0\n", 1)
    assert launch().communicate()[0] == "1.0\n"
    (index,) = (tmp_path / "cache").rglob("*.nbi")
    index.write_bytes(b"")
    assert launch(preexec_fn=little_room).communicate()[0] == "1.0\n"


def test_the_parsers_cache_survives_a_full_disk_and_a_cut(tmp_path, monkeypatch):
    monkeypatch.setenv("RMLANG_CACHE", str(tmp_path))
    command = [sys.executable, "-B", "-m", "rmlang", "check", "riverswim"]
    sizes = []
    for limit in (little_room, None):
        finished = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
        assert (finished.returncode, finished.stderr) == (0, "")
        sizes.append((tmp_path / "parser/grammar").stat().st_size)
    assert sizes[0] == 100 < sizes[1]


def test_a_stopped_compilation_holds_up_no_other(start):
    launch = start()
    with launch() as stopped:
        try:
            assert "Compiling" in stopped.stderr.readline()
            stopped.send_signal(signal.SIGSTOP)
            assert launch().communicate(timeout=120)[0] == "1.0\n"
        finally:
            stopped.kill()


def test_each_signature_has_an_index_of_its_own(start, tmp_path):
    (tmp_path / "code/main.py").write_text(KERNEL + "print(first(np.array([3, 4])))")
    launch = start()
    assert launch().communicate()[0] == "1.0\n3\n"
    assert launch().communicate() == ("1.0\n3\n", "")
    assert len(list((tmp_path / "cache").rglob("*.nbi"))) == 2


def test_figures_are_the_same_with_the_jit_disabled(monkeypatch):
    compiled = rmlang.load("two_rooms").compile().summary(diameters=True)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    command = [sys.executable, "-m", "rmlang", "compile", "two_rooms", "--diameters", "--json"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stderr == ""
    for key in ("gain", "diameter", "c_M", "local_diameters"):
        assert json.loads(finished.stdout)[key] == pytest.approx(compiled[key])


def test_small_jobs_run_uncompiled_until_they_have_added_up(monkeypatch):
    monkeypatch.setattr(jit.Kernel, "_seconds_left", 1.0)
    monkeypatch.setattr(jit.time, "thread_time", itertools.count(0, 0.3).__next__)
    double, jobs = jit.kernel(lambda number: 2 * number), 0
    while (chosen := double.sized(1)) is not double and jobs < 10:
        assert chosen(jobs) == 2 * jobs
        jobs += 1
    assert jobs == 4


EVERY_KERNEL = """
import importlib, pkgutil, rmlang
from rmlang.cli import main
from rmlang.jit import Kernel

main(["precompile"], standalone_mode=False)
for found in pkgutil.walk_packages(rmlang.__path__, "rmlang."):
    if not found.name.endswith("__main__"):
        for name, value in vars(importlib.import_module(found.name)).items():
            if isinstance(value, Kernel) and not value._load().signatures:
                print(found.name, name)
"""


def test_precompile_leaves_no_kernel_out():
    finished = subprocess.run([sys.executable, "-c", EVERY_KERNEL], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (0, ""), finished.stderr
