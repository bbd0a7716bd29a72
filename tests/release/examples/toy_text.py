"""Gymnasium's toy-text environments as worlds: exact gains, and regret on a task of one's own."""

import gymnasium

import rmlang
from rmlang.gym import compile_env

lake = gymnasium.make("FrozenLake-v1")
print(f"FrozenLake with its own rewards has the gain {compile_env(lake).gain:.9f}")

detour = rmlang.loads("machine Detour { goal sequence(corner, goal) reward 1 }")


def labels(step):
    return {"corner": step.next_observation == 3, "goal": step.next_observation == 15}


model = compile_env(lake, detour, labels)
print(f"With a detour by the top right corner, it has {model.gain:.9f}")

results = model.learn(["l1", "psrl"], steps=100_000, runs=4)
for name, figures in results.summary()["results"].items():
    print(f"The regret of {name} is {figures['regret']:.0f}")
