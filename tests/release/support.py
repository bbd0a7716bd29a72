"""What release 0.1.0 promised. Only the public names of its manual may be used in this folder.

`manual/` and `examples/` are copies of what it showed. `folders/` and `printed.json` are what it
wrote. Never edit them or write them again: users have files like them.
"""

import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from rmlang.cli import main

HERE = Path(__file__).parent
ALGORITHMS = ["l1", "b", "ucrl2", "ucrl2b", "tsde", "sparse", "psrl", "imed"]
SUMMARY_KEYS = {"steps", "runs", "seed", "delta", "unknown_rewards", "params", "gain", "results"}
RESULT_KEYS = {
    "regret", "regret_ci95", "regrets", "gap_regret", "gap_regret_ci95", "empirical_gain",
    "episodes", "seconds",
}  # fmt: skip
COLUMNS = {
    "setting", "algorithm", "run", "step", "reward", "regret", "empirical_gain", "gap_regret",
    "episodes",
}  # fmt: skip
SIGNATURES = {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<svg", ".dot": b"graph"}


def run(line, status=0):
    """Run `rmlang LINE` in this process."""
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def printed(line, status=0):
    return json.loads(run(f"{line} --json", status).stdout)


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def assert_keeps(new, old, place="", rel=1e-8):
    """`new` has all that `old` has. Objects may have gained keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key} is gone"
            # Hitting times, and the bounds made from them, are solved to 1e-6.
            timed = "diameter" in key or "bound" in key or key.startswith("c_M")
            assert_keeps(new[key], value, f"{place}.{key}", 1e-5 if timed else rel)
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, value in enumerate(old):
            assert_keeps(new[index], value, f"{place}[{index}]", rel)
    else:
        assert new == (pytest.approx(old, rel=rel) if isinstance(old, float) else old), place


def assert_pictures(*paths):
    for path in map(Path, paths):
        assert SIGNATURES[path.suffix] in path.read_bytes()[:1000], path
