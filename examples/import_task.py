"""Import one of Toro Icarte's task files, run it alone, and solve it in the shipped Office."""

from pathlib import Path

import rmlang

# Fetch the coffee (f), then go to the office (g). No edge matches a plant (n).
task = Path("coffee_task.txt")
task.write_text("""\
0 # initial state
[2] # terminal state
(0, 1, 'f&!n', ConstantRewardFunction(0))
(0, 0, '!n', ConstantRewardFunction(0))
(1, 2, 'g&!n', ConstantRewardFunction(1))
(1, 1, '!n', ConstantRewardFunction(0))
""")

machine = rmlang.Machine.from_task_file(task)
print(machine.expand())

for step in machine.simulate(["f", [], "g", "n"]):
    print(f"{step.state} -> {step.next_state} on {list(step.labels)} pays {step.reward}")

model = rmlang.Model(rmlang.load("office").world, machine)
print(f"\nThe shortest delivery takes {1 / model.gain:.0f} steps.")
