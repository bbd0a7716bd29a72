"""Makes `reference_regrets.json` with the plain UCRL-RM of `reference_ucrl.py`.

Run `python -m tests.learners.reference_regrets`, which takes about a minute. rmlang only reads the
specs and gives their optimal gains.
"""

import json
from pathlib import Path

import numpy as np

import rmlang
from tests.learners.reference_ucrl import MDPRM, bernstein_sets, l1_sets, ucrl_rm, without_machine

FILE = Path(__file__).with_suffix(".json")
# The spec, its params, the steps and the runs.
CASES = {
    "riverswim 6": ("riverswim", {"N": 6}, 20_000, 50),
    "riverswim 12": ("riverswim", {"N": 12}, 100_000, 12),
}


def arrays_of(model):
    """The model may have no final states, and its rewards may read the labels alone."""
    arrays = model.tensors(diameters=False)
    tau, nu = arrays["tau"][:, arrays["L"]], arrays["nu"][:, arrays["L"], 0, 0]
    (start,) = np.flatnonzero(arrays["start"])
    return MDPRM(arrays["p"], tau, nu, arrays["reachable"].reshape(len(tau), -1), (0, int(start)))


def regrets(spec, params, steps, runs):
    model = rmlang.load(spec, params).compile()
    shared, rng = arrays_of(model), np.random.default_rng(0)
    for name, mdp, sets in [
        ("l1", shared, l1_sets),
        ("b", shared, bernstein_sets),
        ("ucrl2", without_machine(shared), l1_sets),
        ("ucrl2b", without_machine(shared), bernstein_sets),
    ]:
        found = [steps * model.gain - ucrl_rm(mdp, sets, steps, rng) for _ in range(runs)]
        yield name, {"mean": round(np.mean(found), 1), "sd": round(np.std(found, ddof=1), 1)}


if __name__ == "__main__":
    table = {}
    for name, case in CASES.items():
        table[name] = dict(regrets(*case))
        print(name, table[name], flush=True)
    FILE.write_text(json.dumps(table, indent=2) + "\n")
