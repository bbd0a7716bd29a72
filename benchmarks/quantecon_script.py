"""Run in QuantEcon's own environment: its quickest way to a discounted value, to within 1e-6."""

import json
import sys
import time

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

arrays = np.load(sys.argv[1])
reward = arrays["reward"]
moves = sparse.csr_matrix((arrays["probability"], arrays["successor"], arrays["row_start"]))
states, actions = np.divmod(np.arange(reward.size), reward.shape[1])
problem = DiscreteDP(reward.ravel(), moves, float(sys.argv[2]), states, actions)
found = []
# Plain policy iteration is left out, as one of its sparse solves takes as long as these do in all.
for method in ("value_iteration", "modified_policy_iteration"):
    problem.solve(method, max_iter=2)  # compiles
    began = time.process_time()
    values = problem.solve(method, epsilon=1e-6, max_iter=100_000).v
    found.append((time.process_time() - began, arrays["start"] @ values[:-1]))
print(json.dumps(min(found)))
