"""Real processes that are interrupted, killed, crowded or out of room."""

import json
import signal
import sys
import threading

import pytest

import rmlang as api
from tests.experiments.support import (
    WANDERER,
    learn_json,
    regrets,
    rmlang,
    saved_runs,
    start,
    wait_until,
)

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="they send POSIX signals"),
    pytest.mark.usefixtures("no_plots"),
]
MIXED = (
    "riverswim",
    "--algo",
    "wanderer:Wanderer",
    "--algo",
    "l1",
    "--steps",
    "400",
    "--runs",
    "5",
)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "wanderer", raising=False)
    (tmp_path / "wanderer.py").write_text(WANDERER)
    return tmp_path


def hear_ctrl_c():
    """A test run in the background would pass on that it ignores the signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_same_command_resumes_to_the_same_result(scratch, monkeypatch, stop, status):
    with monkeypatch.context() as patch:
        patch.setenv("STALL_AT", "4")
        process = start("learn", *MIXED, "-o", "out", preexec_fn=hear_ctrl_c)
    try:
        wait_until((scratch / "stalled").exists)
        wait_until(lambda: saved_runs(scratch / "out") == 8)
        second = rmlang("learn", *MIXED, "-o", "out")
        process.send_signal(getattr(signal, stop))
        _, complaint = process.communicate(timeout=30)  # the stalled step alone would take 60
    finally:
        process.kill()
    assert (second.exit_code, process.returncode) == (1, status)
    assert "another command" in second.stderr
    assert "Traceback" not in complaint

    (scratch / "out/runs/from-0-0-4.npz").write_bytes(b"PK\x03\x04")
    resumed = learn_json(*MIXED, "-o", "out")
    assert len((scratch / "begun").read_text()) == 4 + 2  # only the two missing runs
    assert regrets(resumed) == regrets(learn_json(*MIXED, "-o", "whole"))
    assert (scratch / "out/curves.csv").read_bytes() == (scratch / "whole/curves.csv").read_bytes()
    assert not (scratch / "out/runs").exists()


@pytest.mark.parametrize("algorithm", ["l1", "random"])
def test_an_interruption_ends_endless_runs_and_their_threads(algorithm):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        api.learn("riverswim", algorithm, steps=1e14, progress=interrupt)
    wait_until(lambda: threading.active_count() <= before, seconds=30)


def test_a_full_disk_is_one_line_and_loses_no_run(scratch):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    whole = learn_json(*MIXED)  # first, so that the kernels are in their cache
    process = start("learn", *MIXED, "-o", "out", preexec_fn=little_room)
    _, complaint = process.communicate(timeout=180)
    assert process.returncode == 1
    assert complaint.startswith("error: cannot write out/curves.csv")
    assert complaint.count("\n") == 1
    assert regrets(learn_json(*MIXED, "-o", "out")) == regrets(whole)
    assert len((scratch / "begun").read_text()) == 5 + 5


def test_a_tiny_experiment_imports_nothing_that_it_does_not_need(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    printed, imports = start("learn", "riverswim", "--steps", "10", "--json").communicate()
    assert json.loads(printed)["runs"] == 10
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"matplotlib", "scipy.stats", "distributed", "rich"}
