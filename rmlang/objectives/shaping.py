"""The potential Φ of a machine's states. A shaped step pays r + γ·Φ(q') − Φ(q).

Φ is 0 once the episode is over, so shaping leaves the optimal policies as they are. It makes a
learner act as if its values had started higher by Φ(q).
"""

import numpy as np
from numpy.typing import ArrayLike

from rmlang.analysis.gain import certifying
from rmlang.arrays import Floats
from rmlang.model.product import Product
from rmlang.model.rows import merged_rows
from rmlang.objectives.episodes import episodic_mdp
from rmlang.objectives.optimal import best_sums


def machine_potentials(
    target: ArrayLike, reward: ArrayLike, discount: float = 0.9, chance: ArrayLike | None = None
) -> Floats:
    """Φ = −V for each state that is not final, as in Toro Icarte et al. (JAIR 2022).

    V is the state's discounted value if any label set could be chosen at each step. Choice k in
    state q leads to `target[q, k]`, which is final from Q on, and pays `reward[q, k]` on
    average. With chances it leads to `target[q, k, i]` with `chance[q, k, i]`, which may be 0.
    """
    paid = np.asarray(reward, np.float64)
    count = len(paid)
    successor = np.minimum(target, count).astype(np.int64).ravel()
    mass = np.ones(paid.size) if chance is None else np.asarray(chance, np.float64).ravel()
    row, possible = np.arange(len(mass)) // (len(mass) // paid.size), mass > 0
    rows = merged_rows(row[possible], successor[possible], mass[possible], paid.size)
    machine = Product.of(np.arange(count), np.eye(1, count)[0], rows, paid)
    with certifying("the machine's potential"):
        return 0.0 - best_sums(episodic_mdp(machine, discount)).values[:-1]
