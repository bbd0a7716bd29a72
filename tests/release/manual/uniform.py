class Uniform:
    def __init__(self, problem, rng):  # once for each run; draw only from rng
        self.actions, self.rng = problem.actions, rng

    def act(self, machine_state, observation):
        return self.rng.integers(self.actions)

    def observe(self, step):
        pass
