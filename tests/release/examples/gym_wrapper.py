"""A machine around a continuous environment, learnt by Q-learning with counterfactuals."""

import gymnasium
import numpy as np

import rmlang
from rmlang.gym import RewardMachineWrapper

swing = rmlang.loads("""
machine Swing {
  exclusive labels west, east
  states going_west, going_east
  final done
  going_west -> going_east on west
  going_east -> done on east reward 1
}
""")


def labels(step):
    position = step.next_observation[0]
    return {"west": position < -0.75, "east": position > -0.2}


def cell(seen):
    """A row of the table of action values."""
    position, velocity = seen["observation"]
    return seen["machine_state"], int((position + 1.2) * 5), int(velocity > 0)


DISCOUNT = 0.99
car = gymnasium.make("MountainCar-v0")
env = RewardMachineWrapper(car, swing, labels, counterfactuals=True)
values = np.ones((env.observation_space["machine_state"].n, 10, 2, 3))  # optimism explores

lengths = []
for episode in range(200):
    seen, _ = env.reset(seed=episode)
    terminated = truncated = False
    lengths.append(0)
    while not (terminated or truncated):
        seen, _, terminated, truncated, info = env.step(int(values[cell(seen)].argmax()))
        lengths[-1] += 1
        for before, action, reward, after, ends in info["counterfactuals"]:
            target = reward + (0 if ends else DISCOUNT * values[cell(after)].max())
            values[cell(before)][action] += 0.05 * (target - values[cell(before)][action])

print(
    f"Steps an episode: {np.mean(lengths[:20]):.0f} at first, {np.mean(lengths[-20:]):.0f} at last"
)
