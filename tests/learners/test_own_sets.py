"""Confidence sets made from users' plain functions."""

import importlib
import inspect
import math
from functools import partial

import numba
import numpy as np
import pytest

import rmlang
from rmlang.learners import UCRL, Intervals, KLBall, L1Ball
from tests.learners.support import compilations, gap_regrets

RIVER = rmlang.load("riverswim").compile()
WIDTH = 3.0
SETTINGS = {"width": 3.0}


def run(algorithm, model=RIVER, **options):
    return gap_regrets(model, algorithm, steps=20_000, **options)


def paper_radius(n, outcomes, delta):
    subsets = math.log(2**outcomes - 2)
    return math.sqrt(2 / n * (1 + 1 / n) * (subsets + math.log(math.sqrt(n + 1) / delta)))


def paper_bounds(count, n, outcomes, delta):
    peeling = math.log(n + 1) * math.log(n * 1.12) / math.log(1.12) ** 2
    level = 1.12 * math.log(peeling / (delta / (2 * outcomes))) / n
    return 1 - upper_end(1 - count / n, level), upper_end(count / n, level)


def upper_end(mean, level):
    shifted = mean + level / 3
    if shifted >= 1:
        return 1
    root = np.sqrt(level * (level + 2 * shifted * (1 - shifted)))
    return (shifted + level + root) / (1 + 2 * level)


def filippi_radius(n, outcomes, delta, t):
    log_t = math.log(max(2, t))
    b = math.log(2 * math.e * outcomes * log_t / delta)
    return outcomes * (b + math.log(b + 1 / log_t) * (1 + 1 / (b + 1 / log_t))) / n


@pytest.mark.parametrize("unknown_rewards", [False, True])
@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("l1", UCRL(L1Ball(paper_radius))),
        ("ucrl2(scale=0.5)", UCRL(L1Ball(paper_radius), shared=False, scale=0.5)),
        ("b", UCRL(Intervals(paper_bounds))),
        ("kl", UCRL(KLBall(filippi_radius), shared=False)),
    ],
)
def test_a_copy_of_a_built_in_set_gives_the_same_runs(name, own, unknown_rewards):
    assert run(own, unknown_rewards=unknown_rewards) == run(name, unknown_rewards=unknown_rewards)


def plain(n, outcomes, delta):
    return WIDTH / math.sqrt(n)


def closure(width, root=math.sqrt):
    return lambda n, outcomes, delta: width / root(n)


def with_default(n, outcomes, delta, width=3.0):
    return width / np.sqrt(n)


def with_keyword(n, outcomes, delta, *, width=1.0):
    return np.full(2, width).mean() / np.sqrt(n)


helper = partial(lambda width, n: width / math.sqrt(n), 3.0)


@pytest.mark.parametrize(
    "radius",
    [
        closure(3.0),
        with_default,
        partial(with_keyword, width=3.0),
        numba.njit(with_default),
        lambda n, outcomes, delta: helper(n),
    ],
    ids=["closure", "default", "partial", "njit", "partial as a helper"],
)
def test_each_way_to_write_one_radius_gives_the_same_runs(radius):
    assert run(UCRL(L1Ball(radius))) == run(UCRL(L1Ball(plain)))


def test_edits_between_calls_take_effect(tmp_path, monkeypatch):
    (tmp_path / "own_widths.py").write_text("WIDTH = 3.0\ndef width(): return WIDTH")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("own_widths")
    learners = UCRL(L1Ball(plain)), UCRL(L1Ball(lambda n, o, d: module.width() / math.sqrt(n)))
    wide, narrow = run(learners[0]), run(UCRL(L1Ball(closure(1.0))))
    assert run(learners[1]) == wide != narrow
    monkeypatch.setitem(globals(), "WIDTH", 1.0)
    module.WIDTH = 1.0
    assert run(learners[0]) == run(learners[1]) == narrow
    assert run(UCRL(L1Ball(closure(1.0, np.cbrt)))) != narrow


def test_changing_an_option_compiles_nothing():
    run([UCRL(L1Ball(plain)), "b"])
    with compilations() as compiled:
        run(UCRL(L1Ball(plain), shared=False, growth=2, scale=0, delta=0.5))
        run("b", sweep={"b.scale": [0.5, 2], "b.growth": [0.1], "b.shared": [False]})
    assert not compiled
    with compilations() as compiled:
        run(UCRL(L1Ball(closure(0.123))))
    assert compiled


def raises_late(n, outcomes, delta):
    if 100 < n < 1000:
        raise ValueError("too many")
    return 1 / n


FAULTS = [
    (L1Ball, lambda n, o, d: np.sqrt(-n), "is nan, and must be a number from 0 up"),
    (KLBall, lambda n, o, d: None, "is None, and must be a number"),
    (L1Ball, lambda n, o, d: -1 if 100 < n < 1000 else 1 / n, r"\(n=\d\d\d, .* is -1"),
    (L1Ball, raises_late, "raises ValueError"),
    (L1Ball, lambda n, o, d: n**-1, "is 0.1 in Python, but 0 when compiled"),
    (L1Ball, lambda n, o, d: SETTINGS["width"], "the global `SETTINGS` must be a number"),
    (L1Ball, lambda n, o, d: math.comb(o, 2) / n, "`comb` is not supported"),
    (Intervals, lambda k, n, o, d: (0.6, 0.4), "holds no probability"),
    (Intervals, lambda k, n, o, d: (0.0, 0.1), "upper ends of all 6 outcomes add up to 0.6"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("shape", "function", "cause"), FAULTS)
def test_a_faulty_function_gets_one_short_error_with_its_line(shape, function, cause):
    with pytest.raises(rmlang.RmlangError, match=cause) as raised:
        run(UCRL(shape(function)))
    assert f"test_own_sets.py:{inspect.getsourcelines(function)[1]}:" in str(raised.value)
    assert len(str(raised.value).splitlines()) <= 4


def test_an_integer_that_overflows_when_compiled_is_noticed():
    with pytest.raises(rmlang.RmlangError, match=r"write 2\.0\*\*outcomes"):
        run(UCRL(L1Ball(paper_radius)), rmlang.load("riverswim", {"N": 70}).compile())


@pytest.mark.parametrize("radius", [0.5, lambda n: 1, lambda n, o, d, width=1, t=1: 1])
def test_a_radius_must_be_a_function_of_its_arguments(radius):
    with pytest.raises(rmlang.RmlangError, match=r"function of \(n, outcomes, delta\)"):
        L1Ball(radius)
