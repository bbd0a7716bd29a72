"""No output replaces the user's own work."""

import shutil
from pathlib import Path

import pytest

import rmlang as api
from tests.experiments.support import STORED, rmlang

TASK = "0\n[1]\n(0, 1, 'True', ConstantRewardFunction(1))\n"
OWN_WORK = {
    "world.rm": "\ufeffworld W { var x: bool = true; actions a; on a { stay } }",
    "tested.RM": 'machine M { states s }\r\n  test "t" { on [] }\r\n',
    "sized.rm": 'import "riverswim"; param N = 3\nmachine M { states s }',
    "map.txt": "A.#\n..B\n",
    "other_task.txt": TASK,
    "learner.py": "class Mine: ...\n",
    "notes": "mdp\n",
}
FREELY_NAMED = ["compile riverswim", "export riverswim", "expand riverswim", "import task.txt"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED, "results")
    for name, text in {"task.txt": TASK, **OWN_WORK}.items():
        Path(name).write_bytes(text.encode())


@pytest.mark.parametrize(
    "line", [*FREELY_NAMED, "draw riverswim", "plot results", "report results", "learn riverswim"]
)
def test_a_command_leaves_other_files_alone(line):
    for name in [*OWN_WORK, "results/curves.csv", "results/experiment.json"]:
        before = Path(name).read_bytes()
        refused = rmlang(*line.split(), "-o", name)
        assert refused.exit_code != 0, name
        assert name in refused.stderr
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("line", "suffix"), list(zip(FREELY_NAMED, [".npz", ".prism", ".rm", ".rm"], strict=True))
)
def test_a_command_replaces_its_own_output_or_an_empty_file(line, suffix):
    Path("empty").touch()
    for name in [f"out{suffix}", "out.data", "empty"] * 2:
        assert rmlang(*line.split(), "-o", name).exit_code == 0, name


def test_only_a_spec_is_named_like_one():
    Path("alone.rm").write_text("machine M { states s }")
    Path("link.npz").symlink_to("alone.rm")
    for name in ("new.rm", "alone.rm", "link.npz"):
        assert "names a spec" in rmlang("export", "riverswim", "-o", name).stderr
        with pytest.raises(api.RmlangError, match="names a spec"):
            api.load("riverswim").compile().save(name)
    assert not Path("new.rm").exists()
    assert Path("alone.rm").read_text() == "machine M { states s }"
