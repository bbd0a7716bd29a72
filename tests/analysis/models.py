"""Products built straight from arrays, and independent solvers to hold ours against."""

from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import rmlang
from rmlang.analysis.graphs import sure_approach
from rmlang.analysis.hitting import times_to
from rmlang.analysis.mdp import product_mdp
from rmlang.model.product import Product
from rmlang.model.rows import Rows, stand_ins


def product_of(p, reward, start=None):
    """`p` is [S, A, S], or has S + 1 columns with the restart last, or is sparse with S·A rows."""
    reward = np.asarray(reward, float)
    size = len(reward)
    rows = sparse.csr_array(p if sparse.issparse(p) else np.reshape(p, (reward.size, -1)))
    rows.eliminate_zeros()
    start = np.eye(1, size)[0] if start is None else np.asarray(start, float)
    moves = Rows(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data * 1.0)
    return Product.of(np.arange(size), start, moves, reward)


def random_product(seed, size, actions, support, *, forward=False, finals=False):
    """`forward` models mostly move on to later states, which makes many closed classes."""
    rng = np.random.default_rng(seed)
    source = np.repeat(np.arange(size * actions), support)
    target = rng.integers(size + finals, size=len(source))
    if forward:
        state = source // actions
        block = state // 3 * 3
        stays = (rng.random(size // 3 + 1) < 0.4)[state // 3] | (rng.random(len(state)) < 0.6)
        target = np.where(stays, block + target % 3, rng.integers(block, size + finals))
        target = np.minimum(target, size - 1 + finals)
    weight = rng.dirichlet(np.ones(support), size * actions).ravel()
    p = sparse.coo_array((weight, (source, target)), shape=(size * actions, size + 1))
    reward = rng.integers(-2, 3, (size, actions)) if seed % 2 else rng.normal(size=(size, actions))
    return product_of(p, reward, rng.dirichlet(np.ones(size)))


def transition_matrix(product):
    """[S·A, S], with the restart spelt out."""
    size = len(product.states)
    rows = sparse.csr_array(
        (product.probability, product.successor, product.row_start), (product.reward.size, size + 1)
    )
    return rows @ sparse.vstack([sparse.eye_array(size), sparse.csr_array(product.start[None])])


def _outflow(product):
    size, actions = product.reward.shape
    own = sparse.kron(sparse.eye_array(size), np.ones((actions, 1)))
    return own, sparse.csr_array(own - transition_matrix(product))


def linear_program_gains(product):
    """The multichain program: the least g with g ≥ P·g and g + h ≥ r + P·h."""
    size = len(product.states)
    own, outflow = _outflow(product)
    result = linprog(
        np.append(np.ones(size), np.zeros(size)),
        A_ub=-sparse.block_array([[outflow, None], [own, outflow]]),
        b_ub=np.append(np.zeros(product.reward.size), -product.reward.ravel()),
        bounds=(None, None),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert result.success
    return result.x[:size]


def linear_program_times(product, target):
    """The greatest x with x ≤ 1 + P·x off the target. Every state must be able to reach it."""
    size, actions = product.reward.shape
    others = np.repeat(np.arange(size) != target, actions)
    result = linprog(
        -np.ones(size),
        A_ub=_outflow(product)[1][others],
        b_ub=np.ones(others.sum()),
        bounds=[(0, 0 if state == target else None) for state in range(size)],
    )
    assert result.success
    return result.x


def hitting_times(product, target):
    """Our solver's times from each state, which are infinite where no policy is sure to arrive."""
    mdp = product_mdp(product)
    sure = sure_approach(mdp, np.arange(mdp.size) == target).reaches
    # The solver replaces the target's own rows, so it does not matter where they lead.
    part = mdp.within(sure, stand_ins(~mdp.touching(~sure)))
    times = np.full(mdp.size, np.inf)
    times[sure] = times_to(part, int(sure[:target].sum()))
    return times[: len(product.states)]


def random_model(seed, observations, finals):
    """A communicating world whose labels read o and o', under a machine of three states."""
    rng = np.random.default_rng(seed)
    shape = (observations, 2, observations)
    p = rng.random(shape) * (rng.random(shape) < 2 / observations)
    p[:, 0] += np.roll(np.eye(observations), 1, axis=1)
    p[:, 1] += 0.3 * np.eye(observations)
    labels = {"a": np.arange(observations) % 3 == 0, "b": rng.random(shape) < 0.5}
    labels["b"] &= (np.arange(observations) % 4 != 1)[:, None, None]
    start = np.r_[0.25, 0.75, np.zeros(observations - 2)]
    world = rmlang.World.from_arrays(p / p.sum(axis=2, keepdims=True), labels, start)
    machine = rmlang.loads(f"""
        machine Three {{
          states one, two, three
          {"final done" * finals}
          one -> two on a and not b reward -0.5
          two -> three on b reward bernoulli(0.25)
          three -> {"done" if finals else "one"} on a and b reward 2
        }}""").machine
    return rmlang.Model(world, machine)


def extreme_product(seed, size=4, rarest=12):
    """Two actions, with probabilities down to 10 ** -rarest and rewards of many sizes."""
    rng = np.random.default_rng(seed)
    shape = (size, 2, size)
    p = 10.0 ** -rng.integers(rarest + 1, size=shape) * (rng.random(shape) < 1.2 / size)
    p[np.arange(size)[:, None], [0, 1], rng.integers(size, size=(size, 2))] = 1
    reward = 10.0 ** rng.integers(-4, 5, (size, 2)) * (rng.random((size, 2)) < 0.6)
    return product_of(p / p.sum(axis=2, keepdims=True), reward * rng.choice([-1, 1]))


def rational_gains(product):
    """Discounted policy iteration in exact arithmetic, with a discount all but 1."""
    size, actions = product.reward.shape
    exact, leak = np.vectorize(Fraction), Fraction(1, 10**200)
    p = exact(transition_matrix(product).toarray()).reshape(size, actions, size)
    p, reward = (1 - leak) * p / p.sum(axis=2, keepdims=True), exact(product.reward)
    states, policy = np.arange(size), np.zeros(size, int)
    while True:
        system = np.c_[np.eye(size, dtype=int) - p[states, policy], reward[states, policy]]
        for i in states:
            row = system[i] / system[i, i]
            system = system - np.outer(system[:, i], row)
            system[i] = row
        values = reward + p @ system[:, -1]
        if (values.max(axis=1) == system[:, -1]).all():
            return (leak * system[:, -1]).astype(float)
        policy = values.argmax(axis=1)
