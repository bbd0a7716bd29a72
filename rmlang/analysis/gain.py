"""The optimal gain, bias and policy, by multichain policy iteration.

A policy is evaluated exactly, then improved: first where an action leads to a higher gain, and
else where it has a higher bias among the actions that keep the gain. It is optimal once no action
beats the Bellman equation by more than 5e-10 of the gain plus rounding, since that residual bounds
what any other policy can earn. No test of convergence depends on how fast the chain mixes.

A constant in every reward must not widen that margin. So the rewards are first measured from a
*baseline*, which is one of them near the gain, and which therefore moves with any such constant.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from rmlang.analysis.elimination import NotSolvedError
from rmlang.analysis.evaluation import DOUBLE_DOUBLE_ROUNDING, ROUNDING, SAME_GAIN, Evaluation
from rmlang.analysis.graphs import approach, end_component_actions, head_for
from rmlang.analysis.improvement import improve
from rmlang.analysis.mdp import Mdp, product_mdp
from rmlang.arrays import Floats, Int64s
from rmlang.diagnostics import RmlangError, Span, error
from rmlang.model.product import Product
from rmlang.model.rows import stand_ins
from rmlang.model.task import Task

PRECISION = 1e-9
IMPRECISE = "imprecise"
_MOST_POLICIES = 2_000
# A small process first looks ahead with NumPy, which beats loading or interpreting kernels.
_SMALL, _PLAIN_ROUNDS = 20_000, 8
_MOST_UNSETTLED = 2
_PATIENCE = 30
_MOST_BASELINES = 3
_NEARER = 1_000  # a reward that is so many times nearer to the gain becomes the baseline
_LAST_BIT = 2.0**-52


class Solution(NamedTuple):
    gain: float  # averaged over the start
    gains: Floats  # [S]
    bias: Floats  # [S], whose mean over the start is 0
    policy: Int64s  # [S]
    gaps: Floats  # [S, A]; infinite where an action gives up gain
    relative_gains: Floats  # [S]: the gains less one constant, so that their differences are exact

    @property
    def has_bias(self) -> bool:
        """Whether the bias could be certified. Either way, the policy attains exact gains."""
        return not np.isnan(self.bias[0])


def imprecise(subject: str, span: Span | None = None) -> RmlangError:
    message = f"{subject} could not be computed to the promised precision"
    hint = (
        "some states take astronomically long to leave or to reach; "
        "look for a dead end that should be `final`, or try a smaller model"
    )
    return error(IMPRECISE, message, span, hint=hint)


@contextmanager
def certifying(subject: str, span: Span | None = None) -> Iterator[None]:
    """Turns a solver's failure into the error `imprecise`, and silences NumPy's warnings."""
    try:
        with np.errstate(all="ignore"):
            yield
    except NotSolvedError:
        raise imprecise(subject, span) from None


def solve_task(task: Task) -> Solution:
    """As `solve`, but the constant of an `always reward` costs no digits, however large it is."""
    constant, _, reward = task.split_rewards
    return solve(task.product, reward, constant)


@certifying("the optimal gain")
def solve(product: Product, reward: Floats | None = None, constant: float = 0.0) -> Solution:
    """The product's optimum. Its own rewards may be given in two parts, as `reward + constant`."""
    reward = product.reward if reward is None else reward
    baseline, policy = float(np.quantile(reward.max(axis=1), 0.5, method="lower")), None
    try:
        for _ in range(_MOST_BASELINES):
            found, policy = _solve_from(product, reward, baseline, policy)
            shift, top = baseline + constant, float(found.gains.max())
            distance = np.abs(reward - (baseline + top)).ravel()
            if not distance.min() < abs(top) / _NEARER:
                break
            baseline = float(reward.flat[distance.argmin()])
    except NotSolvedError:
        if policy is None and not (baseline or constant):
            raise
    else:
        gains, gain = found.gains + shift, found.gain + shift
        # If the parts of a gain cancel, the rewards as they are give it more exactly.
        sizes = np.abs(np.append(gains, gain))
        parts = np.maximum(np.abs(np.append(found.gains, found.gain)), abs(constant))
        if (parts / 2 <= sizes).all() and np.isfinite(sizes).all():
            return found._replace(gain=gain, gains=gains)
    return _solve_from(product, product.reward, 0.0, policy)[0]


def scale_exponent(reward: Floats) -> int:
    """A power of 2 by which extreme rewards are scaled, exactly, so that no sum overflows."""
    exponent = int(np.frexp(np.abs(reward).max())[1])
    return 300 - exponent if abs(exponent) > 100 else 0


def _solve_from(
    product: Product, reward: Floats, baseline: float, first: Int64s | None
) -> tuple[Solution, Int64s]:
    """The solution for `reward - baseline`; and its policy with the restart's, to go on from."""
    size = len(product.states)
    mdp, scale = product_mdp(product), scale_exponent(reward)
    if scale or baseline or not np.may_share_memory(reward, mdp.reward):
        baseline, measured = np.ldexp(baseline, scale), np.zeros(mdp.reward.shape)
        measured[:size] = np.ldexp(reward, scale) - baseline
        mdp = mdp._replace(reward=measured, reward_error=2 * _LAST_BIT * abs(baseline))
    policy, gains, bias, gaps = _with_fallbacks(mdp, first)
    gains, bias, gaps = gains[:size], bias[:size], gaps[:size]
    gain = gains[0] if gains.min() == gains.max() else (product.start * gains).sum()
    if abs(gain) <= SAME_GAIN * (product.start * np.abs(gains)).sum():
        gain = 0.0
    bias = bias - (product.start * bias).sum()
    gain, gains, bias, gaps = (np.ldexp(part, -scale) for part in (gain, gains, bias, gaps))
    return Solution(float(gain), gains, bias, policy[:size], gaps, gains), policy


def _with_fallbacks(mdp: Mdp, guess: Int64s | None) -> tuple[Int64s, Floats, Floats, Floats]:
    """The optimal policy, gains, bias and gaps, though some policies run too long to evaluate.

    Policy iteration then starts again from the best policy within the end components. If that
    fails too, the bias and the gaps are given up, and are NaN.
    """
    with suppress(NotSolvedError):
        best, gaps, gains = optimise(mdp, guess)
        return best.policy, gains, best.bias.high, gaps
    repeatable = end_component_actions(mdp)
    if repeatable.all():
        raise NotSolvedError
    # From the best policy that risks nothing, such a policy is often no improvement.
    recurs, choices = np.asarray(repeatable.any(axis=1)), stand_ins(repeatable)
    safe, staying = np.zeros(mdp.size, np.int64), np.zeros(mdp.size)
    inside, _, staying[recurs] = optimise(mdp.within(recurs, choices))
    safe[recurs] = choices[recurs, inside.policy]
    first = head_for(mdp, approach(mdp, recurs), safe)
    with suppress(NotSolvedError):
        best, gaps, gains = optimise(mdp, first)
        return best.policy, gains, best.bias.high, gaps
    # The gain depends only on the end component that a run stays in. So let each pay its own gain
    # at every step, and all other steps the least of these: then lingering is never worth it.
    flat = np.where(repeatable, staying[:, None], staying[recurs].min()) * mdp.duration[:, None]
    best, _, gains = optimise(mdp._replace(reward=flat), first)
    policy = np.where(approach(mdp, best.roots, repeatable).reaches, safe, best.policy)
    return policy, gains, np.full(mdp.size, np.nan), np.full(mdp.reward.shape, np.nan)


def gain_text(gain: float) -> str:
    """Nine digits; or more, where a large constant in the rewards would leave none to the rest."""
    return f"{gain:.{14 if 1e6 <= abs(gain) < 1e14 else 9}g}"


def optimise(
    mdp: Mdp, policy: Int64s | None = None, wary: bool = False
) -> tuple[Evaluation, Floats, Floats]:
    """Policy iteration: an optimal policy's evaluation, its gaps, and its certified gains.

    By default, the first policy heads for the best rewards. `wary` allows for accumulated rounding
    from the start, and not only once policies repeat.
    """
    is_richest = (mdp.reward == mdp.reward.max()).any(axis=1)
    if policy is None:
        policy = head_for(mdp, approach(mdp, is_richest), mdp.reward.argmax(axis=1))
    preferred = is_richest.astype(np.float64)
    effort, stalled, unsettled, level = 0, 0, 0, np.nan
    seen = set[int]()
    for count in range(_MOST_POLICIES):
        current = Evaluation(mdp, policy, preferred, effort)
        # A class that lasts keeps its root, and so its bias: otherwise policies could cycle.
        preferred[current.roots], effort = count + 2, current.effort
        # A true improvement is never undone, so in a cycle only ties are left, broken by rounding.
        level, before = current.gains.high.sum() + current.bias.high.sum(), level
        stalled += abs(level - before) <= ROUNDING * abs(level)
        repeats = hash(policy.tobytes()) in seen
        unsettled += not current.settled
        if (repeats and wary) or unsettled > _MOST_UNSETTLED:
            break
        if not wary and (repeats or stalled > _PATIENCE):
            wary, seen = True, set()
        seen.add(hash(policy.tobytes()))
        in_order = len(mdp.rows.successor) > _SMALL or count >= _PLAIN_ROUNDS
        policy, gaps = improve(mdp, current, in_order, wary)
        if gaps is not None:
            return current, gaps, _certified_gains(current, float(np.abs(mdp.reward).max()))
        del current
    raise NotSolvedError


def _certified_gains(best: Evaluation, largest_reward: float) -> Floats:
    """The gains, if the rounding in their residuals is small enough. Mere noise becomes 0."""
    gains = best.gains.high
    resolution = DOUBLE_DOUBLE_ROUNDING * np.abs(best.bias.high).max()
    if not best.settled or resolution > PRECISION * largest_reward:
        raise NotSolvedError
    cancels = best.reward.min() < 0 < best.reward.max()
    may_be_zero = cancels and np.abs(gains).min() <= PRECISION * np.abs(best.reward).max()
    if not may_be_zero and best.noise.max() <= PRECISION / 4 * np.abs(gains).min():
        return gains
    noise, size = best.average(best.noise), best.average(np.abs(best.reward))
    if (noise > PRECISION / 4 * size + 1e-290).any():
        raise NotSolvedError
    class_gains = gains[best.roots]
    if may_be_zero:
        # A probability such as 1 - 0.999 is off by the last bit of 1, however small it is.
        noise += np.minimum(_LAST_BIT * best.sensitivity(), PRECISION / 10 * size)
    is_zero = np.abs(class_gains) <= noise
    if class_gains.min() < 0 < class_gains.max():
        # The gains of the classes that a state may end in can cancel too.
        reach = best.state_gains(np.abs(class_gains))[0].high
        gains = np.where(np.abs(gains) <= SAME_GAIN * reach, 0.0, gains)
    return np.where(np.isin(gains, class_gains[is_zero]) | is_zero.all(), 0.0, gains)
