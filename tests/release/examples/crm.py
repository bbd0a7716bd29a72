"""Your own learner: average-reward Q-learning with counterfactual experiences (CRM).

Run this file, or from its folder: rmlang learn riverswim --algo crm:CRM --algo psrl
"""

import numpy as np

import rmlang


class CRM:
    """Differential Q-learning that replays each step in every state of the machine."""

    exploration, step_size, gain_step_size = 0.1, 0.1, 0.002

    def __init__(self, problem: rmlang.Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng, self.gain = problem, rng, 0.0
        self.values = np.zeros((problem.machine_states, problem.observations, problem.actions))

    def act(self, machine_state: int, observation: int) -> int:
        values = self.values[machine_state, observation]
        if self.rng.random() < self.exploration:
            return int(self.rng.integers(len(values)))
        best = np.flatnonzero(values == values.max())
        return int(best[self.rng.integers(len(best))])

    def observe(self, step: rmlang.Step) -> None:
        for state, values in enumerate(self.values):
            response = self.problem.respond(state, step.observation, step.action, step.outcome)
            reward = step.reward if state == step.machine_state else response.reward
            if reward is None:  # rewards are unknown, so only the real step can be used
                continue
            if response.finished:
                later = self.problem.start @ self.values[0].max(axis=1)
            else:
                later = self.values[response.next_machine_state, step.outcome].max()
            surprise = reward - self.gain + later - values[step.observation, step.action]
            values[step.observation, step.action] += self.step_size * surprise
            self.gain += self.gain_step_size * surprise


if __name__ == "__main__":
    print(rmlang.learn("riverswim", [CRM, "l1", "psrl"], steps=20_000, runs=4))
