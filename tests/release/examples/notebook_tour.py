"""Load, compile, analyse and learn in four lines; then a table, a plot and a report.

In a notebook, `spec.machine`, `spec.world`, `model` and `results` each display themselves.
"""

import rmlang

spec = rmlang.load("riverswim", {"N": 6})
model = spec.compile()
print(f"optimal gain {model.gain:.6f}, {model.connectivity}")
results = model.learn(["l1", "b", "ucrl2"], steps=1e5, runs=10)

print(results)

# pandas.DataFrame(table) takes it as it is.
table = results.to_table(final=True)
print("worst run of l1:", table["regret"][table["algorithm"] == "l1"].max().round(1))

results.plot("regret", "tour-regret.png", log_y=True)
results.report("tour-report.html")
print("wrote tour-regret.png and tour-report.html")
