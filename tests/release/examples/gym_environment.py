"""A spec as a Gymnasium environment: one episode of OfficeWorld under the optimal policy."""

from rmlang.gym import SpecEnv

env = SpecEnv("office", render_mode="ansi")
policy = env.model.policy  # [machine state, observation]

seen, _ = env.reset(seed=0)
print(env.render())

steps, terminated = 0, False
while not terminated:
    action = policy[seen["machine_state"], seen["observation"]]
    seen, reward, terminated, _, info = env.step(action)
    steps += 1

print(env.render())
print(f"Step {steps} pays {reward:g}, on {sorted(info['labels'])}.")
