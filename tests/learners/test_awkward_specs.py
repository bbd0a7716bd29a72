"""Awkward specs: every learner must still have sublinear regret."""

import numpy as np
import pytest

from tests.learners.support import PLANNERS, curves, model_of

CORRIDOR = """
world Corridor {
  var x: 0..3 = 0
  actions left, right
  on left  { 0.8: x' = max(x - 1, 0);  else: stay }
  on right { 0.8: x' = min(x + 1, 3);  else: stay }
  label west = x' == 0
  label east = x' == 3
  label leap = x == 0 and x' == 3
}
"""
SPECS = {
    "labels on arrival": CORRIDOR
    + "machine M { states a, b;  a -> b on east reward 1;  b -> a on west }",
    "final states": CORRIDOR
    + "machine M { states a;  final done;  a -> done on east reward bernoulli(0.7) }",
    "prologue": CORRIDOR
    + """machine M {
      states first, a, b
      first -> a on east reward 5
      a -> b on west reward 1
      b -> a on east
    }""",
    "dead end that pays well": CORRIDOR
    + """machine M {
      states a, b, heaven
      any -> heaven on leap
      a -> b on east reward 1
      b -> a on west
      heaven -> heaven otherwise reward 1
    }""",
    "dead end that pays nothing": CORRIDOR
    + """machine M {
      states a, b, hell
      any -> hell on leap
      a -> b on east reward 1
      b -> a on west
    }""",
    "costs": CORRIDOR
    + """machine M {
      states a, b
      a -> b on east reward normal(300, 20)
      b -> a on west
      always reward -10 * x - 100
    }""",
    "a large constant reward": CORRIDOR
    + "machine M { states a, b;  a -> b on east reward 1;  b -> a on west;  always reward 1e4 }",
    "a jackpot paid once": CORRIDOR
    + """machine M {
      states first, a, b
      first -> a on west reward 1000
      a -> b on east reward 1
      b -> a on west
    }""",
    "a needless, ruinous action": CORRIDOR.replace(
        "left, right", "left, right, jump;  on jump { stay }"
    )
    + """machine M {
      states a, b
      a -> b on east reward 1
      b -> a on west
      always reward -1e8 if action == jump else 0
    }""",
    "periodic": """
    world Cycle {
      var x: 0..5 = 0
      actions back, forth
      on forth { x' = (x + 1) % 6 }
      on back  { x' = (x + 5) % 6 }
      label near = x == 0 and action == forth
      label far = x == 3 and action == forth
    }
    machine M { states a, b;  a -> b on far reward 1;  b -> a on near }
    """,
    "wide start": CORRIDOR.replace("0..3 = 0", "0..3;  start x < 3")
    + "machine M { states a;  final done;  a -> done on east reward 1 }",
    "one-way world": """
    world Slide {
      var x: 0..2 = 0
      actions left, right
      on any when x == 0 { 0.5: x' = 1;  else: stay }
      on left  { x' = 1 }
      on right { 0.5: x' = 2;  else: stay }
      label top = x == 0
      label low = x == 2
    }
    machine M { states a;  a -> a on top reward 3;  a -> a on low reward 1 }
    """,
    "one observation": """
    world Bandit {
      var x: 0..0 = 0
      actions poor, rich
      on any { stay }
      label lucky = action == rich
    }
    machine M { states a;  a -> a on lucky reward uniform(0, 2);  always reward uniform(-1, 0) }
    """,
}


@pytest.mark.parametrize("unknown_rewards", [False, True], ids=["known", "unknown"])
@pytest.mark.parametrize("name", SPECS)
def test_regret_is_sublinear(name, unknown_rewards):
    model, steps = model_of(SPECS[name]), 1_600_000
    worst_rate = model._solution.gaps.max(axis=1).mean()
    assert worst_rate > 0
    for algorithm in PLANNERS:
        runs = curves(model, algorithm, [steps // 16, steps], 4, unknown_rewards)
        early, late = np.mean([run["gap_regret"] for run in runs], axis=0)
        assert late <= max(8 * early, 1e-4 * steps * worst_rate), algorithm
        assert late < 0.1 * steps * worst_rate, algorithm
        earned = np.mean([run["reward"][-1] for run in runs])
        assert steps * model.gain - earned == pytest.approx(late, abs=0.01 * steps * worst_rate)


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_planners_end_on_two_observations_that_alternate(algorithm):
    model = model_of("""
    world W { var x: bool = false;  actions go;  on go { x' = not x };  label high = x }
    machine M { states a;  a -> a on high reward 1 }
    """)
    assert curves(model, algorithm, [10_000])[0]["reward"][-1] == 5000


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_a_machine_that_never_pays(algorithm):
    model = model_of(CORRIDOR + "machine M { states a }")
    assert curves(model, algorithm, [1000], unknown_rewards=True)[0]["reward"][-1] == 0
