"""Optimal values and the values of given policies, under each objective.

Arrays range over the states of the task's product. Each objective has a module with the same
three functions: `solve`, `chain_values` and `chain_value`.
"""

from rmlang.objectives.average import require_no_guess
from rmlang.objectives.chance import best_chance
from rmlang.objectives.interface import evaluate, policy_value, solve
from rmlang.objectives.results import Optimum, PolicyValues

__all__ = [
    "Optimum",
    "PolicyValues",
    "best_chance",
    "evaluate",
    "policy_value",
    "require_no_guess",
    "solve",
]
