"""Policy evaluation, which lets a plan skip ahead where value iteration would crawl.

It solves x + g = residual + P·x for the change x to the values and a constant g, by BiCGSTAB on
Gauss-Seidel sweeps. States come in an order that is against the flow of a good policy, so one
sweep carries values round a whole lap. The answer need not be exact: the planner
accepts a plan only on the evidence of a true Bellman sweep.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats
from rmlang.bicgstab import RIGHT_SIDE, SHADOW, WORK_ROWS, bicgstab, dot
from rmlang.jit import inlined, routine
from rmlang.records import Indices, Records, record_type

_MOST_ITERATIONS = 40
_DURATION, _ZEROS, _ONES = range(WORK_ROWS, WORK_ROWS + 3)  # further rows of `Chain.vectors`
EQUATION = record_type(first="u4", end="u4", scale="f8")


class Chain(NamedTuple):
    """The greedy policy's Markov chain P, with an equation for each given state.

    Equation i has the links `first:end` to other states. Its `scale` is 1/(1 − P[i, i]), with any
    discount. The restart has the equation after the last state's.
    """

    equations: Records
    target: Indices
    weight: Floats
    holding: Floats  # 1 / (1 − diagonal)
    residual: Floats
    vectors: Floats
    position: Indices  # [states + 1]: where each state stands in this order


def empty_chain(states: int, links: int) -> Chain:
    holding, residual = np.zeros((2, states + 1))
    equations, position = np.zeros(states + 1, EQUATION), np.zeros(states + 1, np.uint32)
    target, weight = np.zeros(links, np.uint32), np.zeros(links)
    vectors = np.zeros((_ONES + 1, states + 1))
    vectors[_ONES] = 1
    return Chain(equations, target, weight, holding, residual, vectors, position)


@routine
def evaluate(chain: Chain, size: int, tolerance: float, has_gain: bool) -> bool:
    """Replace `chain.residual` by x, and say whether that made headway. Without a gain, g is 0."""
    error, shadow = chain.vectors[RIGHT_SIDE], chain.vectors[SHADOW]
    duration = chain.vectors[_DURATION]
    for i in range(size):
        chain.residual[i] *= chain.holding[i]
        error[i] = duration[i] = 0.0
    _sweep(chain, size, error, chain.residual)
    _sweep(chain, size, duration, chain.holding)

    # g is tied to the mean of x, which makes the system regular and its solution well scaled.
    total_duration = 0.0
    for i in range(size):
        total_duration += duration[i]
        shadow[i] = error[i]
    for i in range(size):
        duration[i] = duration[i] / total_duration if has_gain else 0.0
    left = bicgstab(_apply, chain, size, chain.vectors, tolerance, _MOST_ITERATIONS, chain.residual)
    return left < np.inf


@routine
def _apply(chain: Chain, size: int, x: Floats, out: Floats) -> None:
    for i in range(size):
        out[i] = x[i]
    _sweep(chain, size, out, chain.vectors[_ZEROS])
    total, duration = dot(x, chain.vectors[_ONES], size), chain.vectors[_DURATION]
    for i in range(size):
        out[i] = x[i] - out[i] + total * duration[i]


@routine
def _sweep(chain: Chain, size: int, x: Floats, constant: Floats) -> None:
    x[size] = _row_total(chain, size, x)
    for i in range(size):
        x[i] = constant[i] + _row_total(chain, i, x)


@inlined
def _row_total(chain: Chain, row: int, x: Floats) -> float:
    equation, total = chain.equations[row], 0.0
    for link in range(equation.first, equation.end):
        total += chain.weight[link] * x[chain.target[link]]
    return float(total * equation.scale)
