"""Storm finds our value with the property that the export's header names."""

import re

import numpy as np
import pytest

import rmlang
from rmlang.interop import prism
from tests.interop.test_prism import InStorm


def value_in_storm(model, folder):
    text = model.to_prism()
    minus, formula = re.search(r"the optimal value is (minus )?(.*)\.\n", text).groups()
    storm = InStorm(text, folder, exact=True)
    found = float(storm.check(formula).get_value(storm.mdp.initial_states[0]))
    return -found if minus else found


@pytest.mark.parametrize("objective", ["total", "discounted 0.9", "discounted 0"])
@pytest.mark.parametrize("name", ["frozenlake", "cliffwalking", "office", "taxi"])
def test_shipped_specs(name, objective, tmp_path):
    model = rmlang.load(name, objective=objective).compile()
    assert value_in_storm(model, tmp_path) == pytest.approx(model.value, rel=1e-9)


def test_a_task_without_final_states(tmp_path):
    model = rmlang.load("riverswim", objective="discounted 0.99").compile()
    assert value_in_storm(model, tmp_path) == pytest.approx(model.value, rel=1e-9)


@pytest.mark.parametrize("objective", ["total", "discounted 0.8"])
@pytest.mark.parametrize("rewards", [(2, 1, 0), (-1, -3, -0.5), (4, -3, -0.5)])
@pytest.mark.parametrize("most_commands", [100, -100])
def test_several_starts_and_ends(objective, rewards, most_commands, tmp_path, monkeypatch):
    monkeypatch.setattr(prism, "_MOST_COMMANDS", most_commands)
    rng, cells = np.random.default_rng(0), np.arange(6)
    p = rng.dirichlet(np.ones(6), (6, 2))
    arrivals = {"win": cells == 4, "lose": cells == 5}
    world = rmlang.World.from_arrays(p, start=[0.5, 0.25, 0.25, 0, 0, 0], on_arrival=arrivals)
    machine = rmlang.loads(
        """machine M {{
          exclusive labels win, lose;  states s, t;  final won, lost
          s -> t on win;  t -> won on win reward {};  any -> lost on lose reward {}
          t -> t otherwise reward {}
        }}""".format(*rewards)
    ).machine
    model = rmlang.Model(world, machine, objective=objective)
    assert value_in_storm(model, tmp_path) == pytest.approx(model.value, rel=1e-9)


def test_final_states_are_labels(tmp_path):
    storm = InStorm(
        rmlang.load("frozenlake", objective="total").compile().to_prism(), tmp_path, True
    )
    chance = storm.check('Pmax=? [ F "across" ]').get_value(storm.mdp.initial_states[0])
    assert float(chance) == pytest.approx(14 / 17, rel=1e-12)
