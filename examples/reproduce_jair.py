"""Reproduce the single-task Office and Craft experiments of Toro Icarte et al. (JAIR 2022).

    python examples/reproduce_jair.py [-o jair.png] [--quick]

docs/jair.md discusses the results.
"""

import argparse
import re

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import rmlang

OBJECTIVE, EPISODE_LIMIT, EPSILON = "discounted 0.9", 1000, 0.1
# name: what rmlang calls it, its colour and its dashes
LEARNERS = {
    "QL": ("q", "#999933", "-"),
    "QL + shaping": ("q(shaping=True)", "#999933", "--"),
    "CRM": ("crm", "#EE3377", "-"),
    "CRM + shaping": ("crm(shaping=True)", "#EE3377", "--"),
    "HRM": ("hrm", "#0072B2", "-"),
    "HRM + shaping": ("hrm(shaping=True)", "#0072B2", "--"),
    "Optimistic PSRL": ("psrl", "#222222", "-"),
}
SIDE = 39
THINGS = "aaaaabbccdddddeefffffgghh"  # as many of each as on a map of the paper's
WINDOW = 4  # hundredths of a run, over which the reward per step is taken


def random_craft(seed):
    """The shipped Craft task on an open map, with the start in the middle."""
    cells = np.full(SIDE * SIDE, ".")
    cells[len(cells) // 2] = "A"
    places = np.random.default_rng(seed).choice(np.flatnonzero(cells == "."), len(THINGS), False)
    cells[places] = list(THINGS)
    grid = "\n".join(map("".join, cells.reshape(SIDE, SIDE)))
    text = rmlang.load("craft").inputs[0].read_text(encoding="utf-8").partition("\ntest ")[0]
    return rmlang.loads(re.sub(r'(?s)""".*"""', f'"""\n{grid}\n"""', text))


def best_reward_per_step(model):
    """That of an optimal policy which explores as the learners do. A finished task pays 1."""
    actions = len(model.world.actions)
    greedy = np.eye(actions)[model.policy]
    found = model.evaluate((1 - EPSILON) * greedy + EPSILON / actions)
    return found.ends["done"] / found.steps


def run(specs, names, steps, runs):
    """For each learner, its normalised reward per step over [runs, hundredths], and its totals."""
    models = [spec.compile(objective=OBJECTIVE) for spec in specs]
    algorithms = {name: LEARNERS[name][0] for name in names}
    results = rmlang.learn(models, algorithms, steps=steps, runs=runs, episode_limit=EPISODE_LIMIT)
    table, stride = results.to_table(), steps // 100
    best = np.repeat([best_reward_per_step(model) for model in models], runs)[:, None]
    ends = np.arange(1, 101)
    begins = np.maximum(ends - WINDOW, 0)
    for name in names:
        rows = (table["algorithm"] == name) & (table["step"] % stride == 0)
        earned = np.pad(table["reward"][rows].reshape(-1, 100), ((0, 0), (1, 0)))
        rates = (earned[:, ends] - earned[:, begins]) / ((ends - begins) * stride)
        yield name, rates / best, earned[:, -1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("-o", "--output", default="jair.png", help="the figure's file")
    parser.add_argument("--quick", action="store_true", help="a few short runs, to try it out")
    options = parser.parse_args()

    everyone = list(LEARNERS)
    maps = [random_craft(seed) for seed in range(1 if options.quick else 10)]
    # PSRL is far slower than the others on a large map, so it is compared on the small one.
    experiments = {
        "Office": ([rmlang.load("office_both")], everyone, 100_000, 60),
        f"Craft, random {SIDE} × {SIDE} maps": (maps, everyone[:-1], 2_000_000, 6),
        "Craft, the shipped map": ([rmlang.load("craft")], everyone, 200_000, 60),
    }
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    panels = figure.subplots(1, len(experiments), sharey=True)
    for axes, (title, (specs, names, steps, runs)) in zip(panels, experiments.items(), strict=True):
        size = (steps // 100, 2) if options.quick else (steps, runs)
        x = np.arange(1, 101) * size[0] // 100
        print(f"{title}\n  {'':16}{'mean total':>12}{'steps to 0.5':>14}{'at the end':>12}")
        for name, rates, totals in run(specs, names, *size):
            _, colour, dashes = LEARNERS[name]
            low, median, high = np.quantile(rates, [0.25, 0.5, 0.75], axis=0)
            axes.plot(x, median, dashes, color=colour, linewidth=1.4, label=name)
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            halfway = f"{x[np.argmax(median >= 0.5)]:,}" if median.max() >= 0.5 else "never"
            print(f"  {name:16}{totals.mean():12,.0f}{halfway:>14}{median[-1]:12.2f}")
        axes.axhline(1, color="black", linewidth=0.8, linestyle=":")
        axes.set(title=title, xlabel="steps", xlim=(0, x[-1]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.locator_params("x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("normalised reward per step")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(LEARNERS), frameon=False)
    figure.savefig(options.output, dpi=130)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
