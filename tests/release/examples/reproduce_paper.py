"""Reproduce the tables and figures of Bourel, Jonsson, Maillard and Talebi (AISTATS 2023).

    python examples/reproduce_paper.py [-o paper-results] [--quick]

Stop it at any time, and the same command resumes. docs/paper.md discusses the results.
"""

import argparse
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

import rmlang

TITLES = {
    "l1": "UCRL-RM-L1",
    "b": "UCRL-RM-B",
    "ucrl2": "UCRL2",
    "ucrl2b": "UCRL2B",
    "tsde": "TSDE",
}

# name: spec, params, steps, runs
EXPERIMENTS = {
    "RiverSwim 6": ("riverswim", {"N": 6}, 10**5, 200),
    "RiverSwim 20": ("riverswim", {"N": 20}, 10**6, 100),
    "Two rooms": ("two_rooms", {}, 10**6, 100),
    "Four rooms": ("four_rooms", {}, 10**6, 100),
}
# number: its panels, each an experiment, a kind of plot, and whether y is logarithmic
FIGURES = {
    4: [
        ("RiverSwim 6", "regret", True),
        ("Two rooms", "regret", False),
        ("Four rooms", "regret", False),
    ],
    6: [("Four rooms", "gain", False)],
    12: [("RiverSwim 6", "regret", False), ("RiverSwim 20", "regret", False)],
    13: [
        ("RiverSwim 6", "gain", False),
        ("RiverSwim 20", "gain", False),
        ("Two rooms", "gain", False),
    ],
}

# The paper's own figures, to print beside ours.
BOUNDS = ("l1", "b", "ucrl2b", "ucrl2")
PAPER_TABLE_1 = {
    6: (93.8, 54.0, 133.6, 334.3),
    12: (319.3, 130.28, 443.1, 1551.1),
    20: (726.0, 229.6, 1009.4, 4542.5),
    40: (2130.5, 476.4, 2978.0, 18893.9),
    70: (5005.4, 846.1, 7013.4, 58783.2),
    100: (8595.8, 1215.6, 12044.3, 120745.6),
}
PAPER_TABLE_2 = {
    4: (468.0, 272.4, 3032.0, 20339.3),
    5: (468.1, 272.4, 3360.6, 23100.5),
    6: (468.2, 272.5, 3699.7, 26029.4),
    8: (504.2, 293.2, 4407.0, 32384.4),
    10: (550.1, 319.5, 5151.9, 39404.6),
    12: (600.2, 348.3, 5932.8, 47090.0),
}
PAPER_TABLE_3 = {
    "RiverSwim 6": {"l1": 1.7, "b": 1.8, "ucrl2": 2.0, "ucrl2b": 3.0, "tsde": 3.9},
    "RiverSwim 20": {"l1": 48.05, "b": 39.8, "ucrl2": 136.9, "ucrl2b": 45.6, "tsde": 58.5},
}


def markdown(title, header, rows):
    lines = [header, ["---:"] * len(header), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def bounds_tables():
    def diameters(spec, size):
        return rmlang.load(spec, {"N": size}).compile().diameters()

    def beside(bounds, printed):
        return [f"{bounds[name]:,.1f} ({it:,})" for name, it in zip(BOUNDS, printed, strict=True)]

    first, second = [], []
    for size, printed in PAPER_TABLE_1.items():
        found = diameters("riverswim", size)
        by_definition = [f"{found.bounds[name]:,.1f}" for name in BOUNDS[:2]]
        first.append(
            [size, *beside({**found.bounds, **found.local_bounds}, printed), *by_definition]
        )
    for size, printed in PAPER_TABLE_2.items():
        mended = diameters("multitask", size).bounds
        row = beside(diameters("multitask_table2", size).bounds, printed)
        second.append([size, *row, *(f"{mended[name]:,.1f}" for name in BOUNDS[:2])])
    header = ["O", "`l1`, local", "`b`, local", "`ucrl2b`", "`ucrl2`", "`l1`", "`b`"]
    yield markdown("Table 1: RiverSwim", header, first)
    header = ["N", "`l1`", "`b`", "`ucrl2b`", "`ucrl2`", "`l1`, five loops", "`b`, five loops"]
    yield markdown("Table 2: Multitask", header, second)


def times_table(runs):
    """Timed afresh on one thread, so that no run competes with another."""
    rows = [[title] for title in TITLES.values()]
    for name, printed in PAPER_TABLE_3.items():
        spec = rmlang.load(*EXPERIMENTS[name][:2])
        timed = rmlang.learn(spec, list(TITLES), steps=1e5, runs=runs, jobs=1).summary()
        for row, (algorithm, figures) in zip(rows, timed["results"].items(), strict=True):
            row.append(f"{figures['seconds'] / runs:.2g} ({printed[algorithm]})")
    return markdown(
        "Table 3: seconds for one run of 1e5 steps", ["Algorithm", *PAPER_TABLE_3], rows
    )


def regrets_table(results):
    rows = []
    for name, result in results.items():
        summary = result.summary()
        cells = [
            f"{r['regret']:,.0f} ± {r['regret_ci95']:,.0f}" for r in summary["results"].values()
        ]
        rows.append([name, f"{summary['steps']:,}", summary["runs"], *cells])
    return markdown("Regret at the horizon", ["Model", "Steps", "Runs", *TITLES.values()], rows)


def draw(panels, results, path, formats):
    figure = Figure(figsize=(max(5.6, 3.8 * len(panels)), 3.6), layout="constrained")
    for place, (name, kind, log_y) in enumerate(panels, start=1):
        axes = figure.add_subplot(1, len(panels), place, title=name)
        results[name].plot(kind, log_y=log_y, axes=axes)
        axes.get_legend().remove()
    handles = axes.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3 * len(panels), frameon=False)
    with rc_context({"pdf.fonttype": 42}):
        for suffix in formats:
            figure.savefig(path.with_suffix(suffix), dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", type=Path, help="the folder; by default paper-results")
    parser.add_argument("--quick", action="store_true", help="a few short runs, to try it out")
    arguments = parser.parse_args()
    quick = arguments.quick
    folder = arguments.output or Path("paper-quick" if quick else "paper-results")
    folder.mkdir(parents=True, exist_ok=True)

    results = {}
    for name, (spec, params, steps, runs) in EXPERIMENTS.items():
        print(name, flush=True)
        saved = folder / name.lower().replace(" ", "-")
        size = (
            {"steps": 2000, "runs": 2} if quick else {"steps": steps, "runs": runs, "output": saved}
        )
        results[name] = rmlang.learn(
            rmlang.load(spec, params), list(TITLES), progress=not quick, **size
        )
    for number, panels in FIGURES.items():
        draw(panels, results, folder / f"figure-{number}", [".png"] if quick else [".png", ".pdf"])

    tables = "\n".join([*bounds_tables(), times_table(1 if quick else 20), regrets_table(results)])
    (folder / "tables.md").write_text(tables, encoding="utf-8")
    print(f"\n{tables}\nThe paper's values are in brackets. Tables and figures are in {folder}")


if __name__ == "__main__":
    try:
        main()
    except rmlang.RmlangError as fault:
        raise SystemExit(str(fault)) from None
    except KeyboardInterrupt:
        raise SystemExit("Interrupted. The same command resumes.") from None
