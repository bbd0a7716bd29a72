"""The built-in learners by name, with their sources and guarantees."""

from typing import NamedTuple

from rmlang.learners.algorithm import Algorithm
from rmlang.learners.confidence_sets import Intervals, KLBall, L1Ball
from rmlang.learners.hrm import HRM
from rmlang.learners.imed import IMED
from rmlang.learners.psrl import PSRL
from rmlang.learners.q_learning import CRM, QLearning
from rmlang.learners.reference import Optimal, Uniform
from rmlang.learners.sparse import SPARSE
from rmlang.learners.step_learner import StepLearner
from rmlang.learners.tsde import TSDE
from rmlang.learners.ucrl import UCRL
from rmlang.learners.ucrl3 import UCRL3

_PAPER = "Bourel, Jonsson, Maillard and Talebi (2023)"
_JAIR = "Toro Icarte, Klassen, Valenzano and McIlraith (2022)"
_THEOREM_1, _THEOREM_2 = (f"Theorem {number} of Bourel et al. (2023)" for number in (1, 2))
_ON_PRODUCT, _LOOSELY = " on the product", ", up to constants"


class Entry(NamedTuple):
    algorithm: Algorithm
    title: str
    source: str
    theorem: str | None = None  # which bounds its regret


BUILT_IN = {
    "l1": Entry(UCRL(L1Ball()), "UCRL-RM-L1", _PAPER, _THEOREM_1),
    "b": Entry(UCRL(Intervals()), "UCRL-RM-B", _PAPER, _THEOREM_2),
    "sparse": Entry(SPARSE, "UCRL-RM-Sparse", "rmlang", _THEOREM_1 + _LOOSELY),
    "psrl": Entry(PSRL(), "Optimistic PSRL-RM", "rmlang, after Osband, Russo and Van Roy (2013)"),
    "imed": Entry(IMED(), "IMED-RM", "rmlang, after Pesquerel and Maillard (2022)"),
    "ucrl2": Entry(
        UCRL(L1Ball(), shared=False),
        "UCRL2",
        "Jaksch, Ortner and Auer (2010), with the sets of `l1`",
        _THEOREM_1 + _ON_PRODUCT,
    ),
    "ucrl2b": Entry(
        UCRL(Intervals(), shared=False),
        "UCRL2B",
        "Fruit, Pirotta and Lazaric (2020), with the sets of `b`",
        _THEOREM_2 + _ON_PRODUCT,
    ),
    "ucrl3": Entry(
        UCRL3,
        "UCRL3",
        "Bourel, Maillard and Talebi (2020)",
        _THEOREM_2 + _ON_PRODUCT + _LOOSELY,
    ),
    "kl": Entry(
        UCRL(KLBall(), shared=False),
        "KL-UCRL",
        "Filippi, Cappé and Garivier (2010)",
        "Theorem 1 of Filippi et al. (2010)" + _ON_PRODUCT,
    ),
    "tsde": Entry(TSDE(), "TSDE", "Ouyang, Gagrani, Nayyar and Jain (2017)"),
    "q": Entry(StepLearner(QLearning), "Q-learning", _JAIR),
    "crm": Entry(StepLearner(CRM), "CRM", _JAIR),
    "hrm": Entry(StepLearner(HRM), "HRM", _JAIR),
    "random": Entry(StepLearner(Uniform), "Random actions", "A line to compare with"),
    "optimal": Entry(Optimal(), "Optimal policy", "A line to compare with"),
}


def guarantee(algorithm: Algorithm) -> str | None:
    """The theorem, if any, that bounds its average-reward regret on a communicating product."""
    for entry in BUILT_IN.values():
        if entry.theorem and algorithm.keeps_proof_of(entry.algorithm):
            is_exact = algorithm.with_options("", {"delta": None}) == entry.algorithm
            return entry.theorem if is_exact else entry.theorem.removesuffix(_LOOSELY) + _LOOSELY
    return None
