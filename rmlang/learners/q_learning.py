"""Q-learning, and CRM: Q-learning with counterfactual experiences for reward machines.

Both follow Toro Icarte, Klassen, Valenzano and McIlraith (JAIR 2022). Under average reward they
make the differential updates of Wan, Naik and Sutton (2021).
"""

from typing import Annotated, Any, TypeAlias

import numpy as np

from rmlang.arrays import Floats
from rmlang.jit import inlined
from rmlang.learners.options import number, switch
from rmlang.learners.protocol import Problem, Step, compiled
from rmlang.planning.value_iteration import discount_for_total

Rate: TypeAlias = Annotated[float, number("The step size", "(0, 1]")]
Epsilon: TypeAlias = Annotated[float, number("The chance of a random choice", "[0, 1]")]
Initial: TypeAlias = Annotated[
    float | None,
    number("The initial Q-values; by default 2·max(1, the highest reward)", optional=True),
]
Discount: TypeAlias = Annotated[
    float | None, number("Learn with this discount, whatever the objective", "[0, 1]", True)
]
Shaping: TypeAlias = Annotated[bool, switch("Add the machine's potential-based shaping")]


@compiled
class QLearning:
    """ε-greedy Q-learning on the product."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        rate: Rate = 0.5,
        epsilon: Epsilon = 0.1,
        initial: Initial = None,
        discount: Discount = None,
        shaping: Shaping = False,
    ) -> None:
        self.problem, self.rng = problem, rng
        self.rate, self.epsilon = float(rate), float(epsilon)
        highest = problem.reward_range[1]
        self.initial = float(2 * max(1, highest) if initial is None else initial)
        self.q = np.full((*problem.reachable.shape, problem.actions), self.initial)
        self.potential = problem.potentials() if shaping else np.zeros(problem.machine_states)

        self.discount = float(problem.discount if discount is None else discount)
        self.is_average = discount is None and problem.objective == "average"
        self.is_total = discount is None and problem.objective == "total"
        self.states, self.time = int(problem.reachable.sum()), 0
        # The gain starts high and moves with the mean of the values, which makes them optimistic.
        # If it moved faster, it could fall below what a loop earns, and make that loop a trap.
        self.gain = highest if self.is_average else 0.0
        self.gain_rate = 0.25 / (self.states * problem.actions) if self.is_average else 0.0
        self.start_cumulative = np.cumsum(problem.start) / problem.start.sum()

    def act(self, machine_state: int, observation: int) -> int:
        return self.explore(self.q[machine_state, observation])

    def observe(self, step: Step) -> None:
        self.tick()
        self.update(step.machine_state, step, step.machine_outcome, step.reward)

    def greedy(self, machine_state: int, observation: int) -> int:
        return int(np.argmax(self.q[machine_state, observation]))

    def explore(self, values: Floats) -> int:
        """An ε-greedy choice: with the chance ε any, and otherwise one of the best."""
        chance = self.rng.random()
        if chance < self.epsilon:
            return int(self.rng.random() * len(values))
        return one_of_the_best(values, (chance - self.epsilon) / (1 - self.epsilon))

    def update(self, state: int, step: Step, target: int, reward: float) -> None:
        """Q(s, a) += rate · (r − gain + γ·max Q(s') − Q(s, a)), for a move from state to target."""
        later = self.discount * self.best_after(target, step.outcome)
        old = self.q[state, step.observation, step.action]
        change = self.rate * (self.shaped(reward, state, target) - self.gain + later - old)
        self.q[state, step.observation, step.action] = old + change
        self.gain += self.gain_rate * change

    def best_after(self, target: int, outcome: int) -> float:
        """max Q(s'). After a final state it is 0, or under average reward that of a new start."""
        if target < len(self.q):
            return highest_of(self.q[target, outcome])
        return highest_of(self.q[0, self.draw_start()]) if self.is_average else 0.0

    def shaped(self, reward: float, state: int, target: int) -> float:
        """The shaped reward, r + γ·Φ(q') − Φ(q)."""
        if target < len(self.q):
            later = self.potential[target]
        else:
            later = self.potential[0] if self.is_average else 0.0
        return float(reward + self.discount * later - self.potential[state])

    def draw_start(self) -> int:
        return int(np.searchsorted(self.start_cumulative, self.rng.random(), side="right"))

    def tick(self) -> None:
        self.time += 1
        if self.is_total and self.time & (self.time - 1) == 0:
            self.discount = discount_for_total(self.states, self.time)


@compiled
class CRM(QLearning):
    """Q-learning that also replays each step in the other machine states that it could be in."""

    def __init__(self, problem: Problem, rng: np.random.Generator, **options: Any) -> None:
        super().__init__(problem, rng, **options)
        # As in the authors' code, it skips a state that the last label set cannot have led to.
        self.may_follow = np.zeros((len(problem.label_sets) + 1, problem.machine_states), np.bool_)
        _, label_set, _ = np.nonzero(goes_on := problem.next_state < problem.machine_states)
        self.may_follow[label_set, problem.next_state[goes_on]] = self.may_follow[-1] = True
        self.last_label_set = -1

    def observe(self, step: Step) -> None:
        self.tick()
        problem = self.problem
        for state in range(problem.machine_states):
            if state == step.machine_state:
                self.update(state, step, step.machine_outcome, step.reward)
            # Under average reward, an unreachable state is skipped, as its gain may differ.
            elif self.may_follow[self.last_label_set, state] and (
                problem.reachable[state, step.observation] or not self.is_average
            ):
                target, reward = problem.machine_step(
                    state, step.observation, step.action, step.outcome
                )
                if reward is not None:
                    self.update(state, step, target, reward)
        self.last_label_set = problem.label_set(step.observation, step.action, step.outcome)
        if step.finished or step.truncated:
            self.last_label_set = -1


@inlined
def highest_of(values: Floats) -> float:
    best = values[0]
    for value in values:
        best = value if value > best else best
    return float(best)


@inlined
def one_of_the_best(values: Floats, chance: float) -> int:
    """The index of a highest value. A number in [0, 1) picks among ties."""
    best, ties, choice = highest_of(values), 0, 0
    for value in values:
        ties += value == best
    place = int(chance * ties)
    for index in range(len(values)):
        is_best = values[index] == best
        choice = index if is_best and place == 0 else choice
        place -= is_best
    return choice
