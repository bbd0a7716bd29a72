"""A spec as a Gymnasium environment, alone and in a vector, beside Gymnasium's own FrozenLake."""

import time
from collections.abc import Iterator
from statistics import median

import gymnasium
import numpy as np

import rmlang.gym  # noqa: F401  (It registers the environment.)
from benchmarks.timing import Row

COPIES = 1024
OURS = {"id": "rmlang/Spec-v0", "spec": "frozenlake", "max_episode_steps": 100}
THEIRS = {"id": "FrozenLake-v1"}  # It has the same step limit.


def seconds_a_step(env: gymnasium.Env) -> float:
    """Under random actions, with the resets that they lead to."""
    actions = np.random.default_rng(0).integers(4, size=10_000).tolist()
    env.reset()
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return (time.process_time() - began) / len(actions)


def seconds_a_vector_step(envs: gymnasium.vector.VectorEnv, steps: int) -> float:
    """For each environment, under random actions."""
    actions = np.random.default_rng(0).integers(4, size=(steps, envs.num_envs))
    began = time.process_time()
    for batch in actions:
        envs.step(batch)
    return (time.process_time() - began) / actions.size


def compared(work: str, pairs: list[tuple[float, float]], peer: str, least: float | None) -> Row:
    """The first pair is for warming up."""
    ours, theirs = (median(times) * 1e6 for times in zip(*pairs[1:], strict=True))
    goal = (f"at least {least:g} ×", theirs / ours >= least) if least else ("", None)
    result = f"{theirs / ours:,.1f} × faster"
    return Row(work, f"{ours:.3g} µs", f"{peer}: {theirs:.3g} µs", result, *goal)


def single(work: str, bare: bool) -> Row:
    envs = [gymnasium.make(**OURS), gymnasium.make(**THEIRS)]
    ours, theirs = (env.unwrapped if bare else env for env in envs)
    pairs = [(seconds_a_step(ours), seconds_a_step(theirs)) for _ in range(10)]
    return compared(work, pairs, "FrozenLake-v1", 2)


def vector(work: str, copies: int, least: float | None = None, **options: object) -> Row:
    ours = gymnasium.make_vec(**OURS, num_envs=copies, **options)
    theirs = gymnasium.make_vec(**THEIRS, num_envs=copies, vectorization_mode="sync")
    ours.reset(seed=0)
    theirs.reset(seed=0)
    pairs = [
        (seconds_a_vector_step(ours, 1000), seconds_a_vector_step(theirs, 10_000 // copies))
        for _ in range(8)
    ]
    return compared(work, pairs, "`SyncVectorEnv` of FrozenLake-v1", least)


def measure() -> Iterator[Row]:
    yield single("`SpecEnv` on `frozenlake`, a step", bare=True)
    yield single("The same from `gymnasium.make`, with a step limit", bare=False)
    yield vector(f"`make_vec` with {COPIES:,} copies, a step of each", COPIES, 160)
    yield vector("The same with flat observations", COPIES, flat=True)
    yield vector("The same with counterfactuals", COPIES, counterfactuals=True)
    yield vector("The same with same-step resets", COPIES, autoreset_mode="SameStep")
    yield vector("The same with 8 copies", 8)
