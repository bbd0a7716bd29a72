"""Start-up: short commands beside the bare imports, the first run, and large generated specs."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import rmlang
from benchmarks.release import RELEASED, ROOT, release_source
from benchmarks.timing import RMLANG, Row, paired_seconds, process, seconds, slower

IMPORTS = "import numpy, lark, click"
TINY_LEARN = ("learn", "riverswim", "--steps", "1000", "--runs", "1")


def generated_spec(lines: int) -> str:
    """A river with a rule and a label for each place, and a chain of states, with no loops."""
    places = lines // 3
    rules = [
        f"  on right when x == {i} {{ 0.6: x' = {(i + 1) % places}; 0.1: x' = 0; else: stay }}"
        for i in range(places)
    ]
    labels = [f"  label at{i} = x' == {i} and action == right" for i in range(places)]
    edges = [f"  s[{i % 4}] -> s[{(i + 1) % 4}] on at{i} reward {i % 7}" for i in range(places)]
    world = [f"  var x: 0..{places - 1} = 0", "  actions left, right", "  on left { x' = 0 }"]
    return "\n".join([
        "world River {", *world, *rules, *labels, "}",
        "machine Chain {", "  states s[0..3]", *edges, "}", "",
    ])  # fmt: skip


def measure() -> Iterator[Row]:
    # pip does this when it installs a wheel, as it did for the libraries of the baseline.
    compileall.compile_dir(Path(rmlang.__file__).parent, quiet=1)
    imports, check, learn = paired_seconds(
        process(sys.executable, "-c", IMPORTS),
        process(*RMLANG, "check", "riverswim"),
        process(*RMLANG, *TINY_LEARN),
        repeats=9,
    )
    yield slower("`rmlang check riverswim`", check, f"`{IMPORTS}`", imports, most=2)
    yield slower(f"`rmlang {' '.join(TINY_LEARN)}`", learn, f"`{IMPORTS}`", imports, most=6)
    yield from _first_runs()
    yield from _large_specs()


def _first_runs() -> Iterator[Row]:
    def cold(source: Path, algorithms: Sequence[str]) -> float:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"RMLANG_CACHE": cache, "PYTHONPATH": str(source)}
            command = [*RMLANG, "learn", "riverswim", *(f"--algo={name}" for name in algorithms)]
            options = {"check": True, "capture_output": True, "env": environment, "cwd": cache}
            return seconds(lambda: subprocess.run(command, **options))

    release = release_source()
    for work, algorithms, most in ("", ["l1"], 0.5), (" with its eight learners", RELEASED, 1):
        ours, theirs = cold(ROOT, algorithms), cold(release, algorithms)
        title = f"First `rmlang learn riverswim`{work}, with an empty cache"
        yield slower(title, ours, "release 0.1.0", theirs, most)


def _large_specs() -> Iterator[Row]:
    turns = count()

    def load_afresh(spec: Path) -> None:
        # A text that was just parsed would be remembered.
        rmlang.loads(f"{spec.read_text()}# {next(turns)}")

    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.rm"), Path(folder, "large.rm")
        small.write_text(generated_spec(1_000))
        large.write_text(generated_spec(10_000))
        times = paired_seconds(
            partial(load_afresh, large),
            partial(load_afresh, small),
            process(*RMLANG, "check", large),
            process(*RMLANG, "check", small),
            repeats=3,
        )
    yield slower(
        "`rmlang.loads`, a generated spec of 10,000 lines", times[0], "1,000 lines", times[1]
    )
    yield slower("`rmlang check`, the same spec", times[2], "1,000 lines", times[3])
