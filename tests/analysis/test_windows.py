import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

import rmlang
from benchmarks.models import cube, four_rooms
from rmlang.analysis import gain, lookahead
from rmlang.analysis.windows import _WIDTH, Windows


@pytest.mark.parametrize("settles", [True, False])
@pytest.mark.parametrize("layers", [1, 70, 5_000])
def test_windows_cover_every_state_a_bounded_number_of_times(layers, settles):
    depths = np.sort(np.random.default_rng(0).integers(layers, size=20_000))
    windows, sweeps = Windows(depths), np.zeros(len(depths))

    def sweep(first, end):
        assert end - first <= windows.widest
        sweeps[first:end] += 1
        return end if settles else first

    windows.sweep_outwards(sweep)
    assert sweeps.min() >= 1
    assert sweeps.max() <= _WIDTH if settles else (sweeps == _WIDTH).all()


@pytest.mark.parametrize("text", [four_rooms(22), cube(20)], ids=["rooms", "cube"])
def test_a_large_gain_needs_few_policies_and_solves_its_equations(text, monkeypatch):
    policies, improve = [], gain.improve
    monkeypatch.setattr(gain, "improve", lambda *given: policies.append(1) or improve(*given))
    monkeypatch.setattr(lookahead, "_BLOCK", 500)
    product = rmlang.loads(text).compile()._task.product
    best = gain.solve(product)
    assert len(policies) <= 3

    size, actions = product.reward.shape
    moves = csr_array((product.probability, product.successor, product.row_start))
    backup = (product.reward + (moves @ best.bias).reshape(size, actions)).max(axis=1)
    assert backup - best.bias == pytest.approx(best.gain, rel=1e-9)
    chosen = np.arange(size) * actions + best.policy
    system = (eye_array(size) - moves[chosen]).tolil()
    system[:, 0] = 1.0  # The gain takes the place of the first state's bias, which is 0.
    own_gain = spsolve(system.tocsc(), product.reward.ravel()[chosen])[0]
    assert own_gain == pytest.approx(best.gain, rel=1e-9)
