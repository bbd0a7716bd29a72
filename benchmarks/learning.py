"""The learners beside the floor, warm and on one core, through the Python API."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import rmlang
from benchmarks import models
from benchmarks.bare_crm import bare_crm
from benchmarks.floor import floor_walk
from benchmarks.timing import RMLANG, Row, paired_seconds, peak_mebibytes, slower

FOUR_ROOMS_TARGETS = {"l1": 5, "b": 7, "psrl": 125, "tsde": 1000}
BOTH_ENDS = """
world Walk {
  var x: 0..199 = 0
  actions down, up
  on down { 0.8: x' = max(x - 1, 0);  else: x' = min(x + 1, 199) }
  on up   { 0.8: x' = min(x + 1, 199);  else: x' = max(x - 1, 0) }
  label rises = x' > x
  label falls = x' < x
}
machine Zigzag { states a, b;  a -> b on rises reward 1;  b -> a on falls }
"""
OTHER_MODELS = {
    "a dense world, 50 observations": models.random_world(50, 4, None),
    "40 machine states": models.random_world(80, 4, stops=40),
    "64 actions": models.random_world(20, 64),
    "labels on o and o', 200 observations": BOTH_ENDS,
    "1,028 observations": models.four_rooms(16),
    "10,004 observations": models.four_rooms(50),
}


def beside_floor(
    work: str, model: rmlang.Model, algorithm: str, steps: int, most: float | None = None
) -> Row:
    runs = 10 if steps <= 10**6 and algorithm != "tsde" else 1
    ours, floor = paired_seconds(
        lambda: model.learn(algorithm, steps=steps, runs=runs, jobs=1),
        floor_walk(model, steps),
        repeats=3,
    )
    return slower(f"`{algorithm}`, {work}", ours / runs, "floor", floor, most)


def crm_beside_bare_loop(steps: int = 10**7) -> Row:
    model = rmlang.load("office_both", objective="discounted 0.9").compile()

    def ours() -> float:
        results = model.learn("crm", steps=steps, runs=1, episode_limit=1000, jobs=1)
        return float(results.to_table(final=True)["reward"][0])

    bare = bare_crm(model, steps, 1000)
    assert abs(ours() / bare() - 1) < 0.02, "the two do not learn alike"
    times = paired_seconds(ours, bare, repeats=3)
    return slower("`crm`, Office, 1e7 steps", times[0], "a bare numba loop", times[1], 2)


def measure() -> Iterator[Row]:
    yield beside_floor("RiverSwim, 1e8 steps", rmlang.load("riverswim").compile(), "l1", 10**8, 1.5)
    rooms = rmlang.load("four_rooms").compile()
    for algorithm in ["l1", "b", "ucrl2", "ucrl2b", "tsde", "sparse", "psrl", "imed"]:
        most = FOUR_ROOMS_TARGETS.get(algorithm)
        yield beside_floor("four rooms, 1e6 steps", rooms, algorithm, 10**6, most)
    yield crm_beside_bare_loop()
    for name, text in OTHER_MODELS.items():
        yield beside_floor(f"{name}, 1e6 steps", rmlang.loads(text).compile(), "l1", 10**6)

    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "rooms.rm")
        spec.write_text(OTHER_MODELS["10,004 observations"])
        peak = peak_mebibytes(*RMLANG, "learn", spec, "--steps", "1e6", "--runs", "1")
    work = "Peak memory of `rmlang learn`, `l1`, 10,004 observations"
    yield Row(work, f"{peak:.0f} MiB", "", "", "at most 500 MiB", peak <= 500)
