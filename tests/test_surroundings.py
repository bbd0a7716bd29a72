"""Commands under other encodings, without file locks, and under Ctrl-C."""

import errno
import json
import os
import signal
import subprocess
import sys

import pytest

import rmlang as api
from tests.experiments.support import TINY, rmlang, start

SPEC = """
# Ωμέγα
world 川 {
  var θ: 0..1 = 0
  actions früh
  on früh { θ' = 1 - θ }
  label 東 = θ == 1
}
machine Ωmega { states 家;  家 -> 家 on 東 reward 1 }
test "√" { gain 1/2 }
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rmlang.viz.plot_files.PLOT_FORMATS", ())


@pytest.mark.parametrize(
    "line",
    [
        "specs 川.rm",
        "check 川.rm",
        "compile 川.rm",
        "compile 東.rm",
        "simulate 川.rm",
        "expand 川.rm",
        "export 川.rm",
        "draw 川.rm -o 川.dot",
    ],
)
def test_output_is_utf8_whatever_the_locale(tmp_path, monkeypatch, line):
    (tmp_path / "川.rm").write_text(SPEC, encoding="utf-8")
    expected = rmlang(*line.split())
    assert not expected.output.isascii()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert start(*line.split(), encoding="utf-8").communicate() == (
        expected.stdout,
        expected.stderr,
    )


def test_json_reads_the_same_in_any_encoding(tmp_path, monkeypatch):
    (tmp_path / "川.rm").write_text(SPEC, encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    printed, _ = start("compile", "川.rm", "--json", encoding="cp1252").communicate()
    assert json.loads(printed)["world"] == "川"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_on_a_file_system_without_locks(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    def try_another(done, total):
        if not others:
            others.append(rmlang("learn", "riverswim", *TINY, "-o", "out"))
            markers.append(marker.read_text())
        raise KeyboardInterrupt

    monkeypatch.setattr("fcntl.flock", flock)
    marker, others, markers = tmp_path / "out/.rmlang.busy", [], []
    with pytest.raises(KeyboardInterrupt):
        api.learn("riverswim", steps=300, runs=3, output="out", progress=try_another)
    assert "another command" in others[0].stderr
    assert not marker.exists()

    # This is what a job that was killed on another node leaves behind.
    marker.write_text(markers[0].splitlines()[0] + "\nanother-node\n")
    refused = rmlang("learn", "riverswim", *TINY, "-o", "out")
    assert refused.exit_code == 1
    assert "delete out/.rmlang.busy" in refused.stderr
    marker.unlink()
    assert rmlang("learn", "riverswim", *TINY, "-o", "out").exit_code == 0


@pytest.mark.parametrize("command", ["learn", "compile"])
def test_ctrl_c_while_kernels_compile(tmp_path, monkeypatch, command):
    monkeypatch.setenv("RMLANG_CACHE", str(tmp_path))
    with subprocess.Popen(
        [sys.executable, "-m", "rmlang", command, "office"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().splitlines()[-1].startswith("Interrupted.")
    assert process.returncode == 130


def test_ctrl_c_while_an_import_makes_a_class(monkeypatch):
    class Interrupted:
        def __set_name__(self, owner, name):
            raise KeyboardInterrupt

    monkeypatch.setattr(api.Spec, "compile", lambda _: type("Made", (), {"part": Interrupted()}))
    assert rmlang("compile", "riverswim").exit_code == 130
