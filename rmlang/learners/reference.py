"""Two lines to compare learners with: acting at random, and acting optimally from the start."""

import numpy as np
from attrs import frozen

from rmlang.arrays import Int64s
from rmlang.learners.algorithm import Algorithm, Conditions, Runner
from rmlang.learners.policy_curves import UNIFORM
from rmlang.learners.protocol import Problem, Step, compiled
from rmlang.learners.step_runner import StepRunner


@compiled
class Uniform:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.actions, self.rng = problem.actions, rng

    def act(self, machine_state: int, observation: int) -> int:
        return int(self.rng.random() * self.actions)

    def observe(self, step: Step) -> None:
        pass

    def greedy(self, machine_state: int, observation: int) -> int:
        return UNIFORM


@compiled
class FixedPolicy:
    def __init__(self, problem: Problem, rng: np.random.Generator, policy: Int64s) -> None:
        self.policy = policy.reshape(problem.machine_states, problem.observations)

    def act(self, machine_state: int, observation: int) -> int:
        return int(self.policy[machine_state, observation])

    def observe(self, step: Step) -> None:
        pass

    def greedy(self, machine_state: int, observation: int) -> int:
        return self.act(machine_state, observation)


@frozen
class Optimal(Algorithm):
    def prepare(self, conditions: Conditions) -> Runner:
        task = conditions.task
        policy = np.zeros(len(task.machine.states) * task.world.observation_count, np.int64)
        policy[task.product.states] = conditions.optimum.policy
        return StepRunner(conditions, FixedPolicy, {"policy": policy})
