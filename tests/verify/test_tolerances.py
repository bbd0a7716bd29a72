"""A test in a spec is as strict with small numbers as with ordinary ones."""

import pytest

import rmlang


def passes(text, claims):
    found = rmlang.loads(f'{text}\ntest "t" {{ {claims} }}').check()
    assert {one.code for one in found} <= {"failed-test"}
    return not found


@pytest.mark.parametrize(
    ("chance", "pay", "right", "wrong"),
    [
        ("1e-10", "e reward 1", "1e-10", "7e-10"),
        ("1e-10", "e reward 1", "1 / 10**10", "0"),
        ("1e-13", "e reward 1", "1.00e-13", "1.01e-13"),
        ("1/3", "e reward 1e-30", "3.33e-31", "3.34e-31"),
        ("1/3", "e reward -1e-30", "-1e-30 / 3", "1e-30 / 3"),
        ("1e-10", "e reward 1", "7e-10 within 1e-9", "7e-10 within 1e-10"),
        ("0.1", "e reward 100; always reward -10", "0", "1e-12"),
        ("0.1", "e reward 100; always reward 1e-8 - 10", "1e-8", "1.001e-8"),
        ("0.5", "e reward 2e9", "1e9", "1e9 + 0.01"),
    ],
)
def test_a_gain_is_held_to_its_own_size(chance, pay, right, wrong):
    text = f"""
        world W {{
          var x: 0..1 = 0;  actions go;  on go {{ {chance}: x' = 1;  else: x' = 0 }}
          label e = x' == 1
        }}
        machine M {{ states s;  s -> s on {pay} }}"""
    assert passes(text, f"gain {right}")
    assert not passes(text, f"gain {wrong}")


@pytest.mark.parametrize("unit", ["1e-20", "1"])
def test_a_reward_is_held_to_its_own_size(unit):
    text = f"""machine M {{
        states s;  s -> s on a reward 0.1 * {unit}
        always on b reward 0.2 * {unit};  always on c reward -0.3 * {unit}
    }}"""
    assert passes(text, f"on [a, b] reward 0.3 * {unit};  on [a, b, c] reward 0")
    assert passes(text, "never c and reward > 0")
    assert not passes(text, "on a reward 0")
    assert not passes(text, f"on a reward 0.7 * {unit}")
    assert not passes(text, "never reward > 0")
