"""What is left for `else`: a rare outcome is kept, and rounding makes none."""

import pytest

import rmlang

# The wide range makes the compiled search find the observations.
RANGES = ["0..1", "0..1000000000"]


def spec(chances, bounds):
    return rmlang.loads(f"""
        world W {{
          var x: {bounds} = 0;  actions wait
          on wait when x == 1 {{ stay }}
          on wait {{ {chances};  else: x' = 1 }}
          label there = x == 1
        }}
        machine M {{ states s;  s -> s on there reward 1 }}""")


@pytest.mark.parametrize("bounds", RANGES)
@pytest.mark.parametrize(
    "chances",
    [
        "1 - 1e-13: stay",
        "1 - 1e-15: stay",
        "0.5: stay;  0.5 - 1e-14: stay",
        "for i in 1..100 { (1 - 1e-13) / 100: stay }",
    ],
)
def test_a_rare_remainder_is_real(chances, bounds):
    assert spec(chances, bounds).compile().gain == 1


@pytest.mark.parametrize("bounds", RANGES)
@pytest.mark.parametrize(
    "chances",
    [
        "0.1: stay;  0.2: stay;  0.7: stay",
        "0.7: stay;  0.2: stay;  0.1: stay",
        "0.7 + 0.2 + 0.1: stay",
        "sum([0.0001 for i in 1..10000]): stay",
        "(1 - 0.9) / 0.1: stay",
        "for i in 1..49 { 1 / 49: stay }",
        "for i in 1..10 { 1 - 0.9: stay }",
        "for i in 1..10000 { 1 - 0.9999: stay }",
        "for i in 0..199 { 0.1 * 0.9 ** i: stay };  0.9 ** 200: stay",
    ],
)
def test_rounding_makes_no_transition(chances, bounds):
    assert spec(chances, bounds).world.observations == ("x=0",)


def test_an_outcome_too_rare_for_a_remainder_is_kept_if_its_chance_is_stated():
    rare = rmlang.loads("""
        world W { var x: 0..1 = 0;  actions wait;  on wait { 1e-17: x' = 1;  else: stay }
                  label there = x == 1 }
        machine M { states s;  s -> s on there reward 1 }""")
    assert rare.compile().gain == 1
    assert spec("1 - 1e-17: stay", "0..1").world.observations == ("x=0",)
