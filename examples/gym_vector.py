"""Q-learning with counterfactuals on 256 copies of OfficeWorld, scored exactly as it learns."""

import gymnasium
import numpy as np

import rmlang.gym  # noqa: F401  (It registers the environment.)

COPIES, DISCOUNT, EPSILON = 256, 0.9, 0.2
envs = gymnasium.make_vec(
    "rmlang/Spec-v0",
    COPIES,
    spec="office",
    objective=f"discounted {DISCOUNT}",
    max_episode_steps=200,
    counterfactuals=True,
)
space, actions = envs.single_observation_space, envs.single_action_space.n
values = np.ones((space["machine_state"].n, space["observation"].n, actions))
rng = np.random.default_rng(0)


def place(seen):
    return seen["machine_state"], seen["observation"]


seen, _ = envs.reset(seed=0)
for step in range(1, 101):
    greedy = values[place(seen)].argmax(axis=1)
    explores = rng.random(COPIES) < EPSILON
    seen, *_, info = envs.step(np.where(explores, rng.integers(actions, size=COPIES), greedy))

    # Each array is [copies, states]. A copy that only restarted has nothing to learn from.
    batch, stepped = info["counterfactuals"], info["_counterfactuals"]
    ahead = values[place(batch["next_observation"])].max(axis=2) * ~batch["terminated"]
    taken = tuple(index[stepped] for index in (*place(batch["observation"]), batch["action"]))
    values[taken] = (batch["reward"] + DISCOUNT * ahead)[stepped]  # The world is deterministic.

    if step % 20 == 0:
        policy = values.argmax(axis=2)[: len(envs.model.policy)]
        print(f"Step {step}: {envs.model.evaluate(policy).value:.4f} of {envs.model.value:.4f}")
