"""Counter-based randomness: draw n of a stream is a hash of the stream's key and n.

So a run does not depend on how it is cut into pieces, and all algorithms meet the same luck.
"""

import math

from rmlang.arrays import Floats
from rmlang.jit import inlined, routine, signed, unsigned
from rmlang.model.machine import BERNOULLI, NORMAL, UNIFORM
from rmlang.records import Indices

CERTAIN = 1 << 62  # Draws are integers below this.
ONE = float(CERTAIN)


@inlined
def draw(key: int, counter: int) -> int:
    """62 random bits: the SplitMix64 generator at `counter`."""
    z = unsigned(unsigned(key) + unsigned(counter) * 0x9E3779B97F4A7C15)
    z = unsigned((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9)
    z = unsigned((z ^ (z >> 27)) * 0x94D049BB133111EB)
    return signed((z ^ (z >> 31)) >> 2)


@inlined
def toss(key: int, time: int) -> int:
    """The bits that decide a machine's edge with chances. They are independent of the world's."""
    return draw(key ^ 0x5DEECE66D5851F42, time)


@routine
def draw_start(starts: Indices, cumulative: Floats, key: int, step: int) -> int:
    """The observation that a restart at this step lands in."""
    level = draw(~key, step) / ONE
    low, high = 0, len(starts) - 1
    while low < high:
        middle = (low + high) // 2
        if level < cumulative[middle]:
            high = middle
        else:
            low = middle + 1
    return signed(starts[low])


@routine
def draw_noise(kinds: Indices, sizes: Floats, key: int, slot: int, payment: int) -> float:
    """The centred noise of a slot's payment with this number."""
    total = 0.0
    for term in range(kinds.shape[1]):
        kind, size = kinds[slot, term], sizes[slot, term]
        total += draw_term(kind, size, key, slot * kinds.shape[1] + term, payment)
    return total


@inlined
def draw_term(kind: int, size: float, key: int, term: int, payment: int) -> float:
    """The centred noise of one random term of a reward. Each term has a stream of its own."""
    stream = draw(key, -1 - term)
    level = draw(stream, payment) / ONE
    if kind == BERNOULLI:
        return (level < size) - size
    if kind == UNIFORM:
        return (level - 0.5) * size
    if kind == NORMAL:
        angle = 2 * math.pi * draw(~stream, payment) / ONE
        return size * math.sqrt(-2 * math.log(level + 1 / ONE)) * math.cos(angle)
    return 0.0
