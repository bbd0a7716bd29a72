"""What the PRISM export needs for one episode: its ends, and the property that gives its value."""

from collections.abc import Iterator

import numpy as np

from rmlang.ir.objective import Objective
from rmlang.model.rows import merged_rows, owners
from rmlang.model.task import Task
from rmlang.objectives.episodes import endings

ENDED = "ended"


class Episodes:
    """A task's transitions, with the ends of an episode as states of their own.

    In `rows`, successor S + i is end i: a final state, or last the stop that discounts.
    """

    def __init__(self, task: Task, objective: Objective) -> None:
        product, size = task.product, len(task.product.states)
        self.objective = objective
        self.ends = task.machine.finals + ("(stopped)",) * (objective.kind == "discounted")
        rows, finals, chances = endings(task)
        goes_on = product.successor < size
        self.rows = merged_rows(
            np.append(owners(product.row_start)[goes_on], rows),
            np.append(product.successor[goes_on], size + finals),
            np.append(product.probability[goes_on], chances),
            product.reward.size,
        )
        # Model checkers want no negative numbers, so losses are written as costs.
        self.as_cost = bool(product.reward.min() < 0)
        self._is_mixed = self.as_cost and product.reward.max() > 0

    def header(self) -> Iterator[str]:
        is_total = self.objective.kind == "total"
        best = "minus Rmin" if self.as_cost else "Rmax"
        path = "C" if is_total and not self._is_mixed else f'F "{ENDED}"'
        yield f"Under `{self.objective}`, the optimal value is {best}=? [ {path} ]."
        if self._is_mixed:
            yield "Some costs are negative, so ask Storm in its exact mode. PRISM refuses them."
            if is_total:
                yield "The property counts only the policies that surely finish."
        elif is_total:
            yield "Storm checks this total reward. PRISM may refuse it."
        else:
            yield "That is a plain reachability reward, for Storm or PRISM."
