"""BiCGSTAB (van der Vorst, 1992), which solves a linear system A·x = b by products with A alone.

SciPy has one too, but kernels cannot call it. This one allocates nothing.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine

System = TypeVar("System")

# The rows of the work space that the caller fills: b, and any vector not orthogonal to it.
RIGHT_SIDE, SHADOW = 0, 1
WORK_ROWS = 6


@inlined
def bicgstab(
    multiply: Callable[[System, int, Floats, Floats], None], system: System, size: int,
    work: Floats, tolerance: float, most_iterations: int, solution: Floats,
) -> float:  # fmt: skip
    """Solves A·x = b into `solution`, and returns the largest entry of the best residual.

    That is infinite if no iterate beats x = 0. `multiply(system, size, x, out)` sets out = A·x.
    """
    residual, shadow, x = work[RIGHT_SIDE], work[SHADOW], work[2]
    direction, image, smoothed = work[3], work[4], work[5]
    at_zero, best = 0.0, np.inf
    for i in range(size):
        x[i] = direction[i] = image[i] = 0.0
        at_zero = max(at_zero, abs(residual[i]))
    rho = alpha = omega = 1.0
    for _ in range(most_iterations):
        previous_rho, rho = rho, dot(shadow, residual, size)
        beta = rho / previous_rho * alpha / omega
        for i in range(size):
            direction[i] = residual[i] + beta * (direction[i] - omega * image[i])
        multiply(system, size, direction, image)
        alpha = rho / dot(shadow, image, size)
        for i in range(size):
            residual[i] -= alpha * image[i]
        multiply(system, size, residual, smoothed)
        omega = dot(smoothed, residual, size) / (dot(smoothed, smoothed, size) + 1e-300)
        if not abs(omega) < np.inf:
            break
        worst = 0.0
        for i in range(size):
            x[i] += alpha * direction[i] + omega * residual[i]
            residual[i] -= omega * smoothed[i]
            if abs(residual[i]) > worst:
                worst = abs(residual[i])
        if worst < min(best, at_zero):
            best = worst
            for i in range(size):
                solution[i] = x[i]
        if worst <= tolerance:
            break
    return best


@routine
def dot(left: Floats, right: Floats, size: int) -> float:
    """The dot product. It keeps four sums, since each addition waits for the one before."""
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
