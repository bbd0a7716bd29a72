"""Running the commands, in this process or in a real one."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from click.testing import CliRunner, Result

from rmlang.cli import main
from rmlang.experiments.folder import Folder

STORED = Path(__file__).parent / "format_1"
TINY = ("--steps", "300", "--runs", "3")

# It takes random actions. At the run that STALL_AT counts to, it says so in a file and crawls.
WANDERER = """
import os, pathlib, time

class Wanderer:
    def __init__(self, problem, rng):
        self.actions, self.rng = problem.actions, rng
        with open("begun", "a") as log:
            log.write("x")
        self.stalls = str(len(pathlib.Path("begun").read_text())) == os.environ.get("STALL_AT")

    def act(self, machine_state, observation):
        if self.stalls:
            pathlib.Path("stalled").touch()
            time.sleep(60)
        return int(self.rng.integers(self.actions))

    def observe(self, step):
        pass
"""

OWN_LEARNERS = """
from math import sqrt as root
import rmlang
from rmlang.learners import UCRL, L1Ball

WIDTH = 1.0
narrow = UCRL(L1Ball(lambda n, outcomes, delta: WIDTH / root(n)))
eager = UCRL(growth=0.25)

@rmlang.compiled
class Coin:
    def __init__(self, problem, rng, bias=0.5):
        import own_habits
        self.rng, self.bias = rng, bias + own_habits.LEAN

    def act(self, machine_state, observation):
        return int(self.rng.random() < self.bias)

    def observe(self, step):
        pass
"""


def rmlang(*arguments: object) -> Result:
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def learn_json(*arguments: object) -> dict:
    result = rmlang("learn", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def start(*arguments: object, **options: object) -> subprocess.Popen:
    command = [sys.executable, "-P", "-m", "rmlang", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def wait_until(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def regrets(summary: dict) -> dict[str, list[float]]:
    return {name: figures["regrets"] for name, figures in summary["results"].items()}


def assert_same_runs(first, second) -> None:
    """Every number but the seconds, and any last policies and visits."""
    np.testing.assert_equal(first.to_table(), second.to_table())
    np.testing.assert_equal(first._curves.last, second._curves.last)
    records = [
        each._curves.record._replace(seconds=None, checksum=None) for each in (first, second)
    ]
    assert records[0] == records[1]


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def saved_runs(folder: Path) -> int:
    return sum(len(batch.keys) for batch in Folder(folder).saved_runs.batches())
