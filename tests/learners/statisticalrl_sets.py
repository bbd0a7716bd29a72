"""Makes `statisticalrl_sets.json`: the sets of statisticalrl-learners 2.2507 on some counts.

Run this file with a Python that has that package, which needs an environment of its own.
"""

import json
from pathlib import Path

from statisticalrl_learners.MDPs_discrete.KLUCRL import KLUCRL
from statisticalrl_learners.MDPs_discrete.UCRL3 import UCRL3

ACTIONS, DELTA = 2, 0.05
# A row's counts, and the time, which is a power of 2.
ROWS = [
    ([1, 0, 0], 2),
    ([3, 9, 0, 0], 64),
    ([0, 200, 0], 1024),
    ([150, 150], 1024),
    ([40, 700, 260, 0, 0, 0], 4096),
    ([1, 9000, 999, 0], 2**16),
    ([5000, 60000, 35000, 0, 0, 0, 0, 0], 2**20),
]


def sets(counts, t):
    states, n = len(counts), sum(counts)
    kl, ucrl3 = KLUCRL(states, ACTIONS, DELTA), UCRL3(states, ACTIONS, DELTA)
    kl.t, kl.Nk[0, 0] = t, n
    kl.distances()
    ends = ucrl3.q_lower, ucrl3.q_upper
    return {
        "counts": counts,
        "t": t,
        "row_delta": DELTA / (states * ACTIONS),
        "kl_radius": kl.p_distances[0, 0],
        "ucrl3": [[round(end(k / n, n, ucrl3.deltaSA), 6) for end in ends] for k in counts],
    }


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(sets(*row)) for row in ROWS)
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")
