"""Policy evaluation, which lets a plan skip ahead where value iteration would crawl.

It solves x + g = residual + P·x for the change x to the values and a constant g, by BiCGSTAB on
Gauss-Seidel sweeps. States come in an order that is against the flow of a good policy, so one
sweep carries values round a whole lap. The answer need not be exact: the planner
accepts a plan only on the evidence of a true Bellman sweep.
"""

from typing import NamedTuple

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine, stay_separate
from rmlang.planning.sorting import greater
from rmlang.records import Indices, Records, record_type

_MOST_ITERATIONS = 40
EQUATION = record_type(first="u4", end="u4", scale="f8")


class Chain(NamedTuple):
    """Row i of P off its diagonal, over 1 − its diagonal, is `scale` times links `first:end`.

    The restart has the row after the last state's.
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
    vectors = np.zeros((9, states + 1))
    vectors[8] = 1
    return Chain(equations, target, weight, holding, residual, vectors, position)


@routine
def evaluate(chain: Chain, size: int, tolerance: float, has_gain: bool) -> bool:
    """Replace `chain.residual` by x, and say whether that made headway. Without a gain, g is 0."""
    stay_separate()
    x, error, shadow = chain.vectors[0], chain.vectors[1], chain.vectors[2]
    direction, image, smoothed = chain.vectors[3], chain.vectors[4], chain.vectors[5]
    duration, zero = chain.vectors[6], chain.vectors[7]
    for i in range(size):
        x[i] = direction[i] = image[i] = 0.0
        chain.residual[i] *= chain.holding[i]
        error[i] = duration[i] = 0.0
    _sweep(chain, size, error, chain.residual)
    _sweep(chain, size, duration, chain.holding)

    # g is tied to the mean of x, which makes the system regular and its solution well scaled.
    total_duration, smallest = 0.0, 0.0
    for i in range(size):
        total_duration += duration[i]
        smallest = greater(smallest, abs(error[i]))
        shadow[i] = error[i]
    for i in range(size):
        duration[i] = duration[i] / total_duration if has_gain else 0.0

    improved = False
    rho = alpha = omega = 1.0
    for _ in range(_MOST_ITERATIONS):
        previous_rho, rho = rho, _dot(shadow, error, size)
        beta = rho / previous_rho * alpha / omega
        for i in range(size):
            direction[i] = error[i] + beta * (direction[i] - omega * image[i])
        _apply(chain, size, direction, image, duration, zero)
        alpha = rho / _dot(shadow, image, size)
        for i in range(size):
            error[i] -= alpha * image[i]
        _apply(chain, size, error, smoothed, duration, zero)
        omega = _dot(smoothed, error, size) / (_dot(smoothed, smoothed, size) + 1e-300)
        worst = 0.0
        for i in range(size):
            x[i] += alpha * direction[i] + omega * error[i]
            error[i] -= omega * smoothed[i]
            worst = greater(worst, abs(error[i]))
        if not abs(omega) < np.inf:
            break
        if worst < smallest:
            smallest, improved = worst, True
            for i in range(size):
                chain.residual[i] = x[i]
        if worst <= tolerance:
            break
    return improved


@routine
def _apply(chain: Chain, size: int, x: Floats, out: Floats, duration: Floats, zero: Floats) -> None:
    for i in range(size):
        out[i] = x[i]
    _sweep(chain, size, out, zero)
    total = _dot(x, chain.vectors[8], size)
    for i in range(size):
        out[i] = x[i] - out[i] + total * duration[i]


@routine
def _sweep(chain: Chain, size: int, x: Floats, constant: Floats) -> None:
    stay_separate()
    x[size] = _row_total(chain, size, x)
    for i in range(size):
        x[i] = constant[i] + _row_total(chain, i, x)


@inlined
def _row_total(chain: Chain, row: int, x: Floats) -> float:
    equation, total = chain.equations[row], 0.0
    for link in range(equation.first, equation.end):
        total += chain.weight[link] * x[chain.target[link]]
    return float(total * equation.scale)


@routine
def _dot(left: Floats, right: Floats, size: int) -> float:
    """In four sums at once, since each addition has to wait for the one before."""
    a = b = c = d = 0.0
    for block in range(size // 4):
        i = np.uint32(4 * block)
        a += left[i] * right[i]
        b += left[i + 1] * right[i + 1]
        c += left[i + 2] * right[i + 2]
        d += left[i + 3] * right[i + 3]
    for rest in range(size - size % 4, size):
        a += left[rest] * right[rest]
    return (a + b) + (c + d)
