"""UCRL-RM in plain NumPy, to read beside Algorithms 1 to 4 of Bourel et al. (2023).

It shares no code with rmlang. `reference_regrets.py` runs it for the tests.
"""

from bisect import bisect
from typing import NamedTuple

import numpy as np

ETA = 1.12


class MDPRM(NamedTuple):
    p: np.ndarray  # [o, a, o']
    tau: np.ndarray  # [q, o, a, o']: the machine's next state
    nu: np.ndarray  # [q, o, a, o']: the mean reward
    given: np.ndarray  # [q, o]: the state space S
    start: tuple[int, int]


def ucrl_rm(m, maxp, steps, rng, delta=0.05):
    """Algorithm 1, with `l1_sets` or `bernstein_sets`. Returns the total reward."""
    cumulative, tau, nu = m.p.cumsum(axis=-1).tolist(), m.tau.tolist(), m.nu.tolist()
    counts, (q, o), t, total = np.zeros(m.p.shape), m.start, 1, 0.0
    while t <= steps:
        n = counts.sum(axis=-1)
        p_hat = counts / np.maximum(1, n)[..., None]
        values = evi(m, maxp(p_hat, n[..., None], delta / n.size), 1 / np.sqrt(t))
        # The paper leaves ties open. They go to the fewest samples, and then to chance.
        is_best = values >= values.max(axis=-1, keepdims=True) - 1e-11
        policy = np.where(is_best, n + rng.random(values.shape), np.inf).argmin(axis=-1).tolist()
        visits_left = np.maximum(1, n).tolist()
        while t <= steps and visits_left[o][a := policy[q][o]] > 0:
            outcome = bisect(cumulative[o][a], rng.random() * cumulative[o][a][-1])
            total += nu[q][o][a][outcome]
            counts[o, a, outcome] += 1
            visits_left[o][a] -= 1
            q, o, t = tau[q][o][a][outcome], outcome, t + 1
    return total


def evi(m, best_p, epsilon):
    """Algorithm 2. Returns the values [q, o, a] whose argmax is the policy."""
    u, outcomes = np.zeros(m.given.shape), np.arange(m.p.shape[-1])
    stays_in_s = m.given[m.tau, outcomes]
    while True:
        target = m.nu + u[m.tau, outcomes]
        best_first = np.argsort(np.where(stays_in_s, -target, np.inf), axis=-1)
        values = (best_p(best_first) * np.take_along_axis(target, best_first, -1)).sum(axis=-1)
        change = values.max(axis=-1) - u
        if np.ptp(change[m.given]) <= epsilon:
            return values
        u += 0.9 * change  # With whole steps, a periodic product need not converge.


def l1_sets(p_hat, n, delta):
    """C¹, and Algorithm 3: the best outcome gains half the radius, which the worst ones lose."""
    subsets, k = 2.0 ** p_hat.shape[-1] - 2, np.maximum(1, n)
    beta = np.sqrt(2 / k * (1 + 1 / k) * np.log(np.sqrt(k + 1) * subsets / delta))

    def best_p(best_first):
        p = np.take_along_axis(p_hat[None], best_first, -1)
        p[..., :1] += np.where(n > 0, beta / 2, 1)
        return np.diff(np.minimum(1, p.cumsum(axis=-1)), prepend=0)

    return best_p


def bernstein_sets(p_hat, n, delta):
    """C², and Algorithm 4: from the lower ends, the best outcomes rise to their upper ends."""
    delta, k = delta / (2 * p_hat.shape[-1]), np.maximum(1, n)
    beta = ETA * np.log(np.log(k + 1) * np.log(k * ETA) / (delta * np.log(ETA) ** 2))

    def end(side):
        """Where |z − p̂| = √(2z(1 − z)·β/n) + β/3n. Squared, that is a·z² − 2b·z + c² = 0."""
        c = np.clip(p_hat + side * beta / (3 * k), 0, 1)
        a, b = 1 + 2 * beta / k, c + beta / k
        return (b + side * np.sqrt(b**2 - a * c**2)) / a

    lower, upper = np.where(n > 0, end(-1), 0), np.where(n > 0, end(1), 1)

    def best_p(best_first):
        low, high = (np.take_along_axis(each[None], best_first, -1) for each in (lower, upper))
        spare = 1 - low.sum(axis=-1, keepdims=True)
        return low + np.diff(np.minimum(spare, (high - low).cumsum(axis=-1)), prepend=0)

    return best_p


def without_machine(m):
    """The product, as a world whose machine has one state. On it, UCRL-RM is UCRL2 or UCRL2B."""
    states, (_, observations, actions, _) = m.given.size, m.tau.shape
    q, o, a, outcome = np.indices(m.tau.shape)
    p = np.zeros((states, actions, states))
    p[q * observations + o, a, m.tau * observations + outcome] = m.p[o, a, outcome]
    means = (m.p * m.nu).sum(axis=-1).reshape(1, states, actions, 1)
    start = 0, m.start[0] * observations + m.start[1]
    tau, nu = np.zeros((1, *p.shape), int), means.repeat(states, axis=-1)
    return MDPRM(p, tau, nu, m.given.reshape(1, -1), start)
