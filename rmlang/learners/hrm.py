"""HRM: hierarchical learning for reward machines (Toro Icarte et al., JAIR 2022).

There is an option for each edge that changes the machine's state. It is paid the machine's reward,
plus a bonus on its own edge, and it ends when the state changes. Every option learns from every
step. A controller chooses among the options by ε-greedy SMDP Q-learning.
"""

from typing import Any

import numpy as np

from rmlang.learners.protocol import Problem, Step, compiled
from rmlang.learners.q_learning import QLearning, highest_of

# Options have a discount even where the objective has none, so that they hurry to their edge.
_OPTIONS_DISCOUNT = 0.9
_NONE = -1


@compiled
class HRM(QLearning):
    def __init__(self, problem: Problem, rng: np.random.Generator, **options: Any) -> None:
        super().__init__(problem, rng, **options)
        # A state that nothing leaves gets one option, which never ends.
        targets = [
            sorted({*problem.next_state[state].ravel().tolist()} - {state}) or [state]
            for state in range(problem.machine_states)
        ]
        self.first_option = np.cumsum([0, *map(len, targets)])
        self.goal = np.concatenate(targets)
        self.option_q = np.full((len(self.goal), *self.q.shape[1:]), self.initial)
        self.option_discount = self.discount if self.discount < 1 else _OPTIONS_DISCOUNT
        self.bonus = max(1.0, problem.reward_range[1])
        self.controller = np.full((problem.observations, len(self.goal)), self.initial)

        self.option, self.began_in, self.steps = _NONE, 0, 0
        self.earned, self.weight = 0.0, 1.0
        self.entered_in = np.zeros(problem.machine_states, np.int64)

    def act(self, machine_state: int, observation: int) -> int:
        if self.option == _NONE:
            first, end = self.first_option[machine_state : machine_state + 2]
            self.option = first + self.explore(self.controller[observation, first:end])
            self.began_in = self.entered_in[machine_state] = observation
            self.earned, self.weight, self.steps = 0.0, 1.0, 0
        return self.explore(self.option_q[self.option, observation])

    def observe(self, step: Step) -> None:
        self.tick()
        for state in range(self.problem.machine_states):
            self.update_options(state, step)

        state, target = step.machine_state, step.machine_outcome
        self.earned += self.weight * self.shaped(step.reward, state, target)
        self.weight *= self.discount if self.weight > 1e-100 else 0.0
        self.steps += 1
        if step.finished or step.truncated or target != state:
            self.update_controller(0 if step.finished else target, step)
            self.option = _NONE

    def greedy(self, machine_state: int, observation: int) -> int:
        """The best action of the option that the controller prefers where it entered this state."""
        first, end = self.first_option[machine_state : machine_state + 2]
        option = first + np.argmax(self.controller[self.entered_in[machine_state], first:end])
        return int(np.argmax(self.option_q[option, observation]))

    def update_options(self, state: int, step: Step) -> None:
        """The options of one machine state learn from the step, as if it had been taken there."""
        target, mean = self.problem.machine_step(state, step.observation, step.action, step.outcome)
        if state == step.machine_state:
            target, mean = step.machine_outcome, step.reward
        if mean is None:
            return
        reward = self.shaped(mean, state, target)
        for option in range(self.first_option[state], self.first_option[state + 1]):
            if target == state:
                later = self.option_discount * highest_of(self.option_q[option, step.outcome])
            else:
                later = self.bonus * (target == self.goal[option])
            values = self.option_q[option, step.observation]
            values[step.action] += self.rate * (reward + later - values[step.action])

    def update_controller(self, target: int, step: Step) -> None:
        later = 0.0
        if self.is_average or not step.finished:
            first, end = self.first_option[target : target + 2]
            arrival = step.next_observation if step.finished else step.outcome
            later = self.weight * highest_of(self.controller[arrival, first:end])
        old = self.controller[self.began_in, self.option]
        change = self.rate * (self.earned - self.gain * self.steps + later - old)
        self.controller[self.began_in, self.option] = old + change
        if self.is_average:
            self.gain += change / self.steps / len(self.goal) / 10
