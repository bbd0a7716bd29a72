"""A world from NumPy arrays, paired with a machine that is written as text; and a plain MDP."""

import numpy as np

import rmlang

# A corridor of five cells. A move succeeds with probability 0.8, or else stays in place.
cells = np.arange(5)
p = np.zeros((5, 2, 5))  # [observation, action, next observation]
for action, change in enumerate((-1, 1)):
    p[cells, action, cells] += 0.2
    p[cells, action, np.clip(cells + change, 0, 4)] += 0.8

world = rmlang.World.from_arrays(
    p,
    labels={"shelf": cells == 4},  # holds on acting in cell 4
    on_arrival={"desk": cells == 0},  # holds on arriving in cell 0
    start=0,
    actions=["left", "right"],
)
machine = rmlang.loads("""
machine Fetch {
  states empty, carrying
  empty -> carrying on shelf
  carrying -> empty on desk reward 1
}
""").machine

model = rmlang.Model(world, machine)
print(f"Optimal gain: {model.gain:.6f}")  # eight moves of 1.25 steps each pay 1

# With rewards over [state, action] or [state], the same arrays need no machine.
plain = rmlang.Model.from_arrays(p, rewards=cells == 4, start=0)
print(f"Gain for staying at the shelf: {plain.gain:g}, by the actions {plain.policy[0]}")
