from contextlib import contextmanager

import numpy as np

import rmlang
from rmlang.experiments.algorithms import resolve_algorithms
from rmlang.learners.algorithm import Conditions
from rmlang.learners.catalogue import BUILT_IN
from rmlang.learners.step_learner import StepLearner

# The built-in learners that plan.
PLANNERS = [
    name
    for name, entry in BUILT_IN.items()
    if not isinstance(entry.algorithm, StepLearner) and name != "optimal"
]


def runner_for(model, algorithm, unknown_rewards=False, steps=10**6, **options):
    conditions = Conditions(
        model._task, model._objective, model._optimum, steps, 0.05, unknown_rewards, **options
    )
    return resolve_algorithms(algorithm)[0].algorithm.prepare(conditions)


def curves(model, algorithm, checkpoints, runs=1, unknown_rewards=False, **options):
    runner = runner_for(model, algorithm, unknown_rewards, checkpoints[-1], **options)
    return [runner.run(0, run, np.array(checkpoints)) for run in range(runs)]


def mean_regret(model, algorithm, steps, runs, unknown_rewards=False):
    found = curves(model, algorithm, [steps], runs, unknown_rewards)
    return steps * model.gain - np.mean([curve["reward"][-1] for curve in found])


def mean_gap_regret(model, algorithm, checkpoints, runs, unknown_rewards=False, **options):
    found = curves(model, algorithm, checkpoints, runs, unknown_rewards, **options)
    return np.mean([curve["gap_regret"] for curve in found], axis=0)


def model_of(text, **params):
    return rmlang.loads(text, params).compile()


def gap_regrets(model, algorithms, steps=2000, runs=2, **options):
    """At every checkpoint of every run, through the public API."""
    results = rmlang.learn(model, algorithms, steps=steps, runs=runs, **options)
    return results.to_table()["gap_regret"].tolist()


@contextmanager
def compilations():
    """A list that holds what numba compiled, once the block has ended."""
    from numba.core import event

    compiled = []
    with event.install_recorder("numba:compile") as recorder:
        yield compiled
    compiled += [each.data["dispatcher"] for _, each in recorder.buffer if each.is_start]
