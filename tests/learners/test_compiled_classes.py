"""`@rmlang.compiled` changes the speed, and not the results."""

import gc
import math
import tracemalloc
from collections import defaultdict
from functools import partial

import numba
import numpy as np
import pytest

import rmlang
from rmlang.learners.compiling.objects import compiled_copy
from rmlang.learners.step_runner import StepRunner
from tests.learners.support import compilations, curves, gap_regrets

RIVER = rmlang.load("riverswim").compile()


def compiled(kind):
    return rmlang.compiled(type(kind.__name__, (kind,), {}))


def squash(value):
    return value / (1 + abs(value))


class Base:
    WEIGHTS, NAMES = (1, 0, 2), ("west", "east", "no such label")

    def __init__(self, problem, rng, epsilon=0.2):
        self.problem, self.rng, self.epsilon = problem, rng, epsilon
        self.q = np.zeros((problem.machine_states, problem.observations, problem.actions))
        self.steps, self.last, self.pair = 0, None, (0, 0)
        self.empty, self.defaults = [], defaultdict(int, {0: 0})

    def act(self, machine_state, observation):
        return 1

    def observe(self, step):
        self.steps += 1


class Everything(Base):
    """Each thing that it computes decides some of its actions."""

    def __init__(self, problem, rng, bonus=1.0, **options):
        super().__init__(problem, rng, **options)
        self._level, self.__bonus, self.was_paid = 0, bonus, False
        self.hits, self.seen, self.ballast = [0, 0], {0: 0.0}, np.zeros(100_000)

    @property
    def level(self):
        return int(self._level)

    @staticmethod
    def doubled(number):
        return 2 * number

    def mixed(self, number, *, more=1):
        return number + more + self.level + self.hits[0] + len(self.seen) + self.was_paid

    def act(self, machine_state, observation):
        if self.rng.random() < self.epsilon:
            return self.rng.integers(self.problem.actions)
        if self.rng.random() < 0.3:
            draws = self.rng.choice(3) + self.rng.choice(2, p=np.full(2, 0.5))
            return self.mixed(draws, more=Base.WEIGHTS[self.steps % 3]) % 2
        values = self.q[machine_state, observation].copy()
        values[1] += self.__bonus / self.doubled(5)
        return self.rng.choice(np.flatnonzero(values == values.max()))

    def observe(self, step):
        Base.observe(self, step)
        if "west" in step.labels:
            self._level += 0.25
        for name in self.NAMES:
            self.hits[0] += (name not in step.labels) + 2 * len(step.labels)
        self._level += len(step.labels) / 3
        self.seen[step.outcome], self.was_paid = step.reward, step.reward > 0
        for state in range(self.problem.machine_states):
            response = self.problem.respond(state, step.observation, step.action, step.outcome)
            reward = step.reward if response.reward is None else response.reward
            later = self.q[response.next_machine_state, step.outcome].max()
            self.q[state, step.observation, step.action] = squash(reward + later)
        self.hits[0] += self.mixed(0) % 2

    def greedy(self, machine_state, observation):
        return np.argmax(self.q[machine_state, observation])


Compiled = compiled(Everything)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("riverswim", {}),
        ("riverswim", {"unknown_rewards": True, "episode_limit": 50}),
        ("frozenlake", {"objective": "total"}),
    ],
)
def test_a_compiled_class_gives_the_same_runs(spec, options):
    plain, fast = (
        rmlang.learn(spec, {"x": kind}, steps=1500, runs=3, evaluate=True, **options).to_table()
        for kind in (Everything, Compiled)
    )
    np.testing.assert_equal(fast, plain)
    assert len(set(fast["gap_regret"][fast["step"] == 1500])) == 3
    assert np.isnan(fast["episodes"]).all()


def test_options_reach_it_and_compile_nothing():
    usual = gap_regrets(RIVER, Compiled, evaluate=True)
    with compilations() as found:
        changed = gap_regrets(RIVER, partial(Compiled, epsilon=1, bonus=2), evaluate=True)
    assert not found
    assert usual != changed == gap_regrets(RIVER, partial(Everything, epsilon=1, bonus=2))


def test_a_built_in_class_has_one_compiled_form_for_any_number_of_labels(monkeypatch):
    forms = set()

    def note_form(runner, learner, run):
        with compiled_copy(learner, allocates=False) as copy:
            forms.add(numba.typeof(copy))

    monkeypatch.setattr(StepRunner, "_play_compiled", note_form)
    for spec in ("riverswim", "office"):
        curves(rmlang.load(spec).compile(), "crm", [1])
    assert len(forms) == 1


def test_many_runs_leave_no_memory_behind():
    gap_regrets(RIVER, Compiled, evaluate=True)
    tracemalloc.start()
    try:
        gap_regrets(RIVER, Compiled, steps=5000, runs=10, evaluate=True)
        gc.collect()
        kept, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 400_000 < 800_000 < most


def with_act(act):
    return rmlang.compiled(type("Mine", (Base,), {"act": act}))


def test_an_edited_global_takes_effect(monkeypatch):
    kind = with_act(lambda self, q, o: Base.WEIGHTS[0] == 1)
    right = gap_regrets(RIVER, kind)
    monkeypatch.setattr(Base, "WEIGHTS", (0, 0, 0))
    assert gap_regrets(RIVER, kind) != right == gap_regrets(RIVER, Base)


@pytest.mark.parametrize("text", [np.bytes_, np.str_])
def test_an_attribute_may_be_numpys_text(text):
    kind = with_act(lambda self, q, o: len(self.TEXT) == 3000)
    kind.TEXT = text("a" * 3000)
    assert gap_regrets(RIVER, kind) == gap_regrets(RIVER, with_act(lambda self, q, o: 1))


def widens_a_pair(self, q, o):
    self.pair = self.pair[0] + 0.5, 0
    return 1


FAULTS = [
    (lambda self, q, o: 2, "Mine.act returned 2, which is no action"),
    (lambda self, q, o: 1.0, "an action is a whole number"),
    (lambda self, q, o: math.comb(q, o), "`comb` is not supported"),
    (lambda self, q, o: len(self.empty), "`__init__` must set `empty`"),
    (lambda self, q, o: self.defaults[o], "`__init__` must set `defaults`"),
    (lambda self, q, o: 1 - self.last, "keeps the type that `__init__` gave it"),
    (lambda self, q, o: int(2**-o), "a negative power needs a float"),
    (lambda self, q, o: super().act(q, o), r"write `Base.method\(self, ...\)`"),
    (widens_a_pair, "`pair` is given fractions"),
]


@pytest.mark.parametrize(("act", "cause"), FAULTS)
def test_a_faulty_class_gets_one_short_error_with_its_line(act, cause):
    with pytest.raises(rmlang.RmlangError, match=cause) as raised:
        gap_regrets(RIVER, with_act(act))
    line = act.__code__.co_firstlineno + (act is widens_a_pair)
    assert f"test_compiled_classes.py:{line}:" in str(raised.value)
    assert len(str(raised.value).splitlines()) <= 4


def test_an_index_out_of_range_shows_its_line_unless_it_comes_late(monkeypatch):
    kind = with_act(lambda self, q, o: int(self.q[q, o, self.steps // 100]))
    with pytest.raises(IndexError, match="index 2 is out of bounds") as raised:
        gap_regrets(RIVER, kind)
    assert raised.traceback[-1].lineno + 1 == kind.act.__code__.co_firstlineno
    monkeypatch.setattr("rmlang.learners.step_runner._MOST_STEPS_REPEATED", 100)
    with pytest.raises(rmlang.RmlangError, match=r"Mine raised IndexError.* after 200 steps"):
        gap_regrets(RIVER, kind)
