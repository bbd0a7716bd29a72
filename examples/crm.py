"""Your own learner: average-reward Q-learning with counterfactual experiences (CRM).

Run this file, or from its folder: rmlang learn riverswim --algo "crm.py:CRM(exploration=0.2)"
"""

import numpy as np

import rmlang


@rmlang.compiled
class CRM:
    """Differential Q-learning that replays each step in every state of the machine."""

    def __init__(self, problem, rng, exploration=0.1, step_size=0.1, gain_step_size=0.002):
        self.problem, self.rng, self.gain = problem, rng, 0.0
        self.exploration, self.step_size = exploration, step_size
        self.gain_step_size = gain_step_size
        self.values = np.zeros((problem.machine_states, problem.observations, problem.actions))

    def act(self, machine_state, observation):
        values = self.values[machine_state, observation]
        if self.rng.random() < self.exploration:
            return self.rng.integers(len(values))
        return self.rng.choice(np.flatnonzero(values == values.max()))

    def observe(self, step):
        for state, values in enumerate(self.values):
            response = self.problem.respond(state, step.observation, step.action, step.outcome)
            reward = step.reward if state == step.machine_state else response.reward
            if reward is None:  # rewards are unknown, so only the real step can be used
                continue
            if response.finished:
                later = 0.0
                for observation, chance in enumerate(self.problem.start):
                    later += chance * self.values[0, observation].max()
            else:
                later = self.values[response.next_machine_state, step.outcome].max()
            surprise = reward - self.gain + later - values[step.observation, step.action]
            values[step.observation, step.action] += self.step_size * surprise
            self.gain += self.gain_step_size * surprise


if __name__ == "__main__":
    print(rmlang.learn("riverswim", [CRM, "l1", "psrl"], steps=100_000, runs=4))
