"""Every learner's regret and time, as Markdown. Run `python -m benchmarks.regret --help`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import click
import numpy as np

import rmlang
from benchmarks import peers
from benchmarks.models import random_world
from benchmarks.timing import duration
from rmlang.arrays import Floats
from rmlang.experiments import statistics
from rmlang.files import shipped_specs

ALGORITHMS = ("l1", "b", "ucrl2", "ucrl2b", "ucrl3", "kl", "tsde", "sparse", "psrl", "imed")
# RiverSwim with a small sure reward on the near bank, which punishes greed.
TEMPTING_RIVER = """
import "riverswim.rm"
machine Temptation {
  states swimming
  always on west reward 0.05
  always on east reward 1
}
"""
# `tsde` samples and solves the whole product at each plan, which is slow past this size.
MOST_STATES_FOR_TSDE = 300
WORLDS_IN_A_POOL = 4
# The table of worst runs takes the shipped specs with at most so many pairs (o, a).
MOST_ROWS_FOR_WORST = 100


class Case(NamedTuple):
    """A row of the tables. Run i of a pool is the mean of run i on each of its specs."""

    name: str
    specs: Sequence[rmlang.Spec]
    steps: int = 10**6
    runs: int = 8


class Sample(NamedTuple):
    """One learner's runs on a case."""

    regret: Floats
    gap_regret: Floats
    seconds: float  # for one run


Comparison = list[tuple[Case, dict[str, Sample]]]


def river(width: int) -> rmlang.Spec:
    return rmlang.load("riverswim", {"N": width})


def cases() -> Iterator[Case]:
    yield Case("RiverSwim 6", [river(6)], 10**5, 200)
    yield Case("RiverSwim 20", [river(20)], 10**6, 40)
    yield Case("Tempting river 12", [rmlang.loads(TEMPTING_RIVER, {"N": 12})], runs=40)
    for name, spec in average_reward_specs():
        if name != "riverswim":
            yield Case(f"`{name}`", [spec])
    for kind, support in (("Sparse", 3), ("Dense", None)):
        for size in (20, 50):
            texts = (random_world(size, 4, support, seed=seed) for seed in range(WORLDS_IN_A_POOL))
            yield Case(f"{kind} random, O = {size}", [*map(rmlang.loads, texts)], runs=4)


def average_reward_specs() -> Iterator[tuple[str, rmlang.Spec]]:
    for name in shipped_specs():
        if (spec := rmlang.load(name)).compile().objective == "average":
            yield name, spec


def small_cases(runs: int) -> Iterator[Case]:
    """The small shipped specs, and variants of `delivery`, whose best road often starts badly."""
    for name, spec in average_reward_specs():
        summary = spec.compile().summary(diameters=False)
        if summary["observations"] * summary["actions"] <= MOST_ROWS_FOR_WORST:
            yield Case(f"`{name}`", [spec], runs=runs)
    rng = np.random.default_rng(0)
    for _ in range(8):
        params = {
            "deadline": int(rng.integers(5, 15)),
            "clear": round(rng.uniform(0.3, 0.6), 2),
            "penalty": round(rng.uniform(0, 3), 1),
        }
        name = "`delivery`, " + ", ".join(f"{key} = {value}" for key, value in params.items())
        yield Case(name, [rmlang.load("delivery", params)], runs=runs)


def run_case(case: Case, algorithms: Iterable[str], unknown_rewards: bool) -> dict[str, Sample]:
    models = [spec.compile() for spec in case.specs]
    states = max(model.summary(diameters=False)["product_states"] for model in models)
    samples = {}
    for name in algorithms:
        if name != "tsde" or states <= MOST_STATES_FOR_TSDE:
            parts = [run_model(model, name, case, unknown_rewards) for model in models]
            samples[name] = Sample(*(np.mean(part, axis=0) for part in zip(*parts, strict=True)))
    return samples


def run_model(model: rmlang.Model, name: str, case: Case, unknown_rewards: bool) -> Sample:
    options = {"steps": case.steps, "runs": case.runs, "unknown_rewards": unknown_rewards}
    results = model.learn(name, jobs=1, **options)
    final, seconds = results.to_table(final=True), results.summary()["results"][name]["seconds"]
    return Sample(final["regret"], final["gap_regret"], seconds / case.runs)


def interval(values: Floats) -> str:
    mean, width = values.mean(), float(statistics.Sample(values[None]).half_width)
    digits = 1 if abs(mean) < 100 else 0
    return f"{mean:z,.{digits}f}" + ("" if len(values) < 2 else f" ± {width:,.{digits}f}")


def both_regrets(sample: Sample) -> str:
    return f"{interval(sample.regret)} ({interval(sample.gap_regret)})"


def regret_and_time(sample: Sample) -> str:
    return f"{interval(sample.gap_regret)} ({duration(sample.seconds)})"


def mean_and_worst(sample: Sample) -> str:
    return f"{sample.gap_regret.mean():,.0f} ({sample.gap_regret.max():,.0f})"


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join([f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), ""])


def compare(chosen: list[Case], algorithms: Sequence[str], unknown: bool, jobs: int) -> Comparison:
    comparison = []
    run = partial(run_case, algorithms=algorithms, unknown_rewards=unknown)
    # Processes, so that no run's time includes waiting for another's Python.
    with ProcessPoolExecutor(jobs) as pool:
        for case, samples in zip(chosen, pool.map(run, chosen), strict=True):
            click.echo(case.name, err=True)
            comparison.append((case, samples))
    return comparison


def learner_table(
    title: str, comparison: Comparison, algorithms: Sequence[str], cell: Callable[[Sample], str]
) -> str:
    rows = (
        [case.name, f"{case.steps:.0e}".replace("+0", ""), str(case.runs * len(case.specs))]
        + [cell(samples[name]) if name in samples else "not run" for name in algorithms]
        for case, samples in comparison
    )
    return markdown(title, ["Model", "Steps", "Runs", *(f"`{name}`" for name in algorithms)], rows)


def river_table(outside_runs: int) -> str:
    rivers = [Case("", [river(width)], peers.STEPS, 200) for width in (6, 20)]
    rows = []
    for rewards in ("known", "unknown"):
        samples = [run_case(case, ("psrl", "imed"), rewards == "unknown") for case in rivers]
        for name in ("psrl", "imed"):
            rows.append([f"`{name}`", rewards, *(both_regrets(s[name]) for s in samples)])
    for peer in peers.PEERS:
        rows.append([f"statisticalrl's {peer.title}", "unknown"])
        for case in rivers:
            model = case.specs[0].compile()
            runs = [peers.run_peer(model, peer, case.steps, seed) for seed in range(outside_runs)]
            seconds, regret, gap_regret = np.array(runs).T
            rows[-1].append(both_regrets(Sample(regret, gap_regret, seconds.mean())))
    header = ["Learner", "Rewards", "RiverSwim 6", "RiverSwim 20"]
    return markdown("Regret (gap regret) on the rivers after 1e5 steps", header, rows)


@click.command()
@click.option("--only", metavar="TEXT", multiple=True, help="Keep the models whose name has TEXT.")
@click.option("--algo", "algorithms", multiple=True, default=ALGORITHMS, help="A learner to run.")
@click.option(
    "--worst",
    metavar="RUNS",
    type=click.IntRange(1),
    help="Print only the mean and the worst of so many runs, on small models.",
)
@click.option(
    "--outside",
    metavar="RUNS",
    type=click.IntRange(0),
    default=0,
    help="Also run statisticalrl's learners on the rivers, which takes minutes for each run.",
)
@click.option("--jobs", type=click.IntRange(1), default=2, help="Models that run at once.")
def main(
    only: Sequence[str], algorithms: Sequence[str], worst: int | None, outside: int, jobs: int
) -> None:
    """Compare the learners. Intervals are 95%, and times are for one run on one core."""
    chosen = [
        case
        for case in (small_cases(worst) if worst else cases())
        if any(text.casefold() in case.name.casefold() for text in only or [""])
    ]
    if not chosen:
        raise click.BadParameter("no model's name has that text", param_hint="--only")
    if worst:
        comparison = compare(chosen, algorithms, False, jobs)
        click.echo(learner_table("Gap regret (worst run)", comparison, algorithms, mean_and_worst))
        return
    for rewards in ("known", "unknown"):
        comparison = compare(chosen, algorithms, rewards == "unknown", jobs)
        click.echo(f"## {rewards.capitalize()} rewards\n")
        click.echo(learner_table("Gap regret (time)", comparison, algorithms, regret_and_time))
        click.echo(learner_table("Regret", comparison, algorithms, lambda s: interval(s.regret)))
    if outside:
        click.echo("## Beside outside learners\n")
        click.echo(river_table(outside))


if __name__ == "__main__":
    main()
