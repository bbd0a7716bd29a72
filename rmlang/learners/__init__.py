"""The learners, a file for each algorithm, and the parts that they and users' own are made of."""

from rmlang.learners.confidence_sets import Intervals, KLBall, L1Ball
from rmlang.learners.ucrl import UCRL

__all__ = ["UCRL", "Intervals", "KLBall", "L1Ball"]
