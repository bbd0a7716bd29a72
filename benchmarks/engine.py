"""The learners beside the first release, and users' own learners beside the built-in ones.

It needs this repository's history. Times on one core are CPU times, and the least of several.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import rmlang
from benchmarks import models
from benchmarks.release import RELEASED, ROOT, release_source
from benchmarks.timing import Row, duration, faster, seconds, slower
from rmlang.learners import UCRL, Intervals, L1Ball

# Each timing makes enough runs to take about so long.
_SECONDS = 0.05
_METHODS = "__init__", "act", "observe"
Learn = Callable[..., float]  # (spec, algorithm, **options), to the CPU time


def radius(n, outcomes, delta):
    """The paper's radius and intervals, as a user would copy them."""
    subsets = math.log(2.0**outcomes - 2)
    return math.sqrt(2 / n * (1 + 1 / n) * (subsets + math.log(math.sqrt(n + 1) / delta)))


def bounds(count, n, outcomes, delta):
    peeling = math.log(n + 1) * math.log(n * 1.12) / math.log(1.12) ** 2
    level = 1.12 * math.log(peeling * 2 * outcomes / delta) / n
    return 1 - _upper(1 - count / n, level), _upper(count / n, level)


def _upper(mean, level):
    shifted = min(1.0, mean + level / 3)
    root = math.sqrt(level * (level + 2 * shifted * (1 - shifted)))
    return (shifted + level + root) / (1 + 2 * level)


class QLearner:
    def __init__(self, problem, rng):
        self.rng, self.actions = rng, problem.actions
        self.q = np.full((problem.machine_states, problem.observations, problem.actions), 2.0)

    def act(self, machine_state, observation):
        if self.rng.random() < 0.1:
            return self.rng.integers(self.actions)
        return np.argmax(self.q[machine_state, observation])

    def observe(self, step):
        later = self.q[step.next_machine_state, step.next_observation].max()
        place = step.machine_state, step.observation, step.action
        self.q[place] += 0.5 * (step.reward + 0.9 * later - self.q[place])


def measure() -> Iterator[Row]:
    yield from own_sets()
    yield from compiled_classes()
    yield from other_models()
    yield from beside_release()


def own_sets() -> Iterator[Row]:
    rooms = rmlang.load("four_rooms").compile()
    for name, own in ("l1", UCRL(L1Ball(radius))), ("b", UCRL(Intervals(bounds))):
        work = f"A user's copy of `{name}`"
        rooms.learn(name, steps=1, runs=1)
        first = _cpu_seconds(partial(rooms.learn, own, steps=1, runs=1))
        yield Row(f"{work}, compiling", duration(first), "", "", "under 2 s", first < 2)
        works = (partial(rooms.learn, each, steps=1e6, runs=10, jobs=1) for each in (own, name))
        ours, built_in = _least(*(partial(_cpu_seconds, each) for each in works))
        yield slower(f"{work}, four rooms, 1e6 steps", ours / 10, name, built_in / 10, 1.2)


def compiled_classes() -> Iterator[Row]:
    from examples.crm import CRM

    rooms, runs = rmlang.load("four_rooms").compile(), 4
    for work, kind in ("A Q-learner", QLearner), ("examples/crm.py", CRM):
        plain = type(kind.__name__, (), {name: vars(kind)[name] for name in _METHODS})
        compiled = rmlang.compiled(type(kind.__name__, (plain,), {}))
        rooms.learn(compiled, steps=1, runs=1)
        ours, theirs = _least(
            partial(seconds, partial(rooms.learn, compiled, steps=1e6, runs=runs)),
            partial(seconds, partial(rooms.learn, plain, steps=1e4, runs=runs)),
        )
        work += ", compiled, 1e6 steps on all cores"
        yield faster(work, ours / runs, "uncompiled (from 1e4)", 100 * theirs / runs, 50)


def beside_release() -> Iterator[Row]:
    release = release_source()
    river, rooms = release / "specs/riverswim.rm", release / "specs/four_rooms.rm"
    large = release / "large.rm"
    large.write_text(models.four_rooms(16))
    # `tsde` plans far more often than the others.
    cases = [
        ("RiverSwim, 1e5 steps", river, 1e5, RELEASED),
        ("Four rooms, 1e6 steps", rooms, 1e6, RELEASED[:-1]),
        ("Four rooms, 1e5 steps", rooms, 1e5, ["tsde"]),
        ("1,028 observations, 1e5 steps", large, 1e5, RELEASED[:-1]),
    ]
    with _worker(ROOT) as now, _worker(release) as then:
        for work, spec, steps, algorithms in cases:
            rows = []
            for algorithm, rewards in product(algorithms, ["known", "unknown"]):
                options = {"steps": steps, "unknown_rewards": rewards == "unknown"}
                ours, theirs = _times_of_a_run([now, then], str(spec), algorithm, options)
                title = f"{work}; the worst case is `{algorithm}` with {rewards} rewards"
                rows.append((ours / theirs, slower(title, ours, "release 0.1.0", theirs, 1.15)))
            yield max(rows)[1]

        for states in (100, 400):
            tour = release / f"tour_{states}.rm"
            tour.write_text(models.long_tour(states))
            ours, theirs = (each(str(tour), "l1", runs=1, steps=1e5) for each in (now, then))
            work = f"`l1`, a tour of {states} machine states, 1e5 steps"
            yield faster(work, ours, "release 0.1.0", theirs, 2)


def other_models() -> Iterator[Row]:
    def times(*cases: tuple[rmlang.Model, str, int]) -> list[float]:
        works = [partial(m.learn, name, steps=1e6, runs=runs, jobs=1) for m, name, runs in cases]
        least = _least(*(partial(_cpu_seconds, work) for work in works))
        return [taken / runs for taken, (_, _, runs) in zip(least, cases, strict=True)]

    queues = rmlang.loads(models.QUEUES).compile()
    imed, l1 = times((queues, "imed", 1), (queues, "l1", 1))
    yield slower("`imed`, four queues of 10,000 observations, 1e6 steps", imed, "`l1`", l1, 4)
    chancy, sure = (rmlang.load(name).compile() for name in ("riverswim_deliveries", "riverswim"))
    for name in ("l1", "crm"):
        ours, without = times((chancy, name, 10), (sure, name, 10))
        yield slower(f"`{name}`, RiverSwim with chances, 1e6 steps", ours, "without", without, 2)


def _times_of_a_run(workers: list[Learn], spec: str, algorithm: str, options: dict) -> list[float]:
    runs = math.ceil(_SECONDS / workers[0](spec, algorithm, runs=1, **options))
    works = (partial(learn, spec, algorithm, runs=runs, **options) for learn in workers)
    return [taken / runs for taken in _least(*works)]


@contextmanager
def _worker(source: Path) -> Iterator[Learn]:
    """A process that imports rmlang from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    command, pipe = [sys.executable, "-P", ROOT / "benchmarks/engine_script.py"], subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as process:

        def learn(spec: str, algorithm: str, **options: object) -> float:
            print(json.dumps([spec, algorithm, options]), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield learn


def _least(*timings: Callable[[], float]) -> list[float]:
    """They take turns."""
    return np.min([[timing() for timing in timings] for _ in range(5)], axis=0).tolist()


def _cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began
