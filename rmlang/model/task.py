"""A world paired with a machine: the paper's MDP with a reward machine."""

from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from rmlang.arrays import Bools, Floats
from rmlang.ir.machine import Machine
from rmlang.model.machine import MachineTable
from rmlang.model.product import Product
from rmlang.model.rewards import mean_rewards, split_constant
from rmlang.model.tabulate import tabulate
from rmlang.model.world import Labelling, World


class SplitRewards(NamedTuple):
    """Rewards as a constant and their own parts, since the sum would round small parts away."""

    constant: float  # what `always reward` adds to every step
    by_slot: Floats  # [slots]
    by_state: Floats  # [S, A]


@frozen(eq=False, slots=False)
class Task:
    world: World
    machine: Machine
    table: MachineTable  # over `world.letters`
    product: Product
    fired: Bools  # [effects]: whether a reachable step has it
    paid: Bools  # [slots]: whether a reachable step pays it

    @cached_property
    def everywhere(self) -> tuple[Labelling, MachineTable]:
        """L on every triple, possible or not, and the machine's table over its letters."""
        labelling = self.world.label_everywhere()
        return labelling, tabulate(self.machine, self.world, labelling.letters)

    @cached_property
    def split_rewards(self) -> SplitRewards:
        constant, machine = split_constant(self.machine)
        if not constant:
            return SplitRewards(0.0, self.table.mean, self.product.reward)
        table = tabulate(machine, self.world, self.world.letters)
        by_state = mean_rewards(self.world, table, self.product.states)
        return SplitRewards(constant, table.mean, by_state)

    def state_name(self, state: int) -> str:
        """The name of a state of the product, such as `(outbound; x=3)`."""
        q, o = divmod(int(self.product.states[state]), self.world.observation_count)
        return f"({self.machine.states[q]}; {self.world.observation_name(o)})"
