"""Every learner's regret and time, as Markdown. Run `python -m benchmarks.regret --help`.

No default was tuned on these random worlds, which have a generator of their own.
"""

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
from rmlang.experiments.statistics import half_width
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


class Case(NamedTuple):
    """A row of the tables. Run i of a pool is the mean of run i on each of its specs."""

    name: str
    specs: Sequence[rmlang.Spec]
    steps: int = 10**6
    runs: int = 8
    sparse_target: float | None = None  # times lower than the better of `l1` and `b`
    psrl_target: float | None = None


class Sample(NamedTuple):
    """One learner's runs on a case."""

    regret: Floats
    gap_regret: Floats
    seconds: float  # for one run


Comparison = list[tuple[Case, dict[str, Sample]]]


def river(width: int) -> rmlang.Spec:
    return rmlang.load("riverswim", {"N": width})


def cases() -> Iterator[Case]:
    yield Case("RiverSwim 6", [river(6)], 10**5, 200, 4, 8)
    yield Case("RiverSwim 20", [river(20)], 10**6, 40, 4, 8)
    yield Case("Tempting river 12", [rmlang.loads(TEMPTING_RIVER, {"N": 12})], runs=40)
    for name in shipped_specs():
        targets = (4, 8) if name.endswith("_rooms") else (None, None)
        if name != "riverswim" and rmlang.load(name).compile().objective == "average":
            yield Case(f"`{name}`", [rmlang.load(name)], 10**6, 8, *targets)
    for kind, support, target in (("Sparse", 3, 2.5), ("Dense", None, 1 / 1.1)):
        for size in (20, 50):
            texts = (random_world(size, 4, support, seed=seed) for seed in range(WORLDS_IN_A_POOL))
            name = f"{kind} random, O = {size}"
            yield Case(name, [*map(rmlang.loads, texts)], 10**6, 4, target, 8)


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
    mean, width = values.mean(), half_width(values)
    digits = 1 if abs(mean) < 100 else 0
    return f"{mean:z,.{digits}f}" + ("" if width is None else f" ± {width:,.{digits}f}")


def both_regrets(sample: Sample) -> str:
    return f"{interval(sample.regret)} ({interval(sample.gap_regret)})"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join([f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), ""])


def learner_table(title: str, comparison: Comparison, cell: Callable[[Sample], str]) -> str:
    rows = (
        [case.name, f"{case.steps:.0e}".replace("+0", ""), str(case.runs * len(case.specs))]
        + [cell(samples[name]) if name in samples else "not run" for name in ALGORITHMS]
        for case, samples in comparison
    )
    return markdown(title, ["Model", "Steps", "Runs", *(f"`{name}`" for name in ALGORITHMS)], rows)


def target_table(comparison: Comparison) -> str:
    """A target is met if the ratio of gap regrets meets it, as plain regret is far noisier."""

    def cell(samples: dict[str, Sample], name: str, target: float) -> str:
        plain, gap = (
            min(getattr(samples[paper], measure).mean() for paper in ("l1", "b"))
            / getattr(samples[name], measure).mean()
            for measure in ("regret", "gap_regret")
        )
        return f"{gap:.2f} × ({plain:.2f} ×); target {target:.2g} ×, {verdict(gap >= target)}"

    rows = (
        [case.name, cell(runs, "sparse", case.sparse_target), cell(runs, "psrl", case.psrl_target)]
        for case, runs in comparison
        if case.sparse_target and case.psrl_target
    )
    title = "Times lower than the better of `l1` and `b`: gap regret (plain regret)"
    return markdown(title, ["Model", "`sparse`", "`psrl`"], rows)


def river_table(outside_runs: int) -> str:
    """The targets are half of the regret that statisticalrl's IMED-RL was first measured at."""
    rivers = [Case("", [river(width)], peers.STEPS, 200) for width in (6, 20)]
    rows = []
    for unknown_rewards in (False, True):
        samples = [run_case(case, ("psrl", "imed"), unknown_rewards) for case in rivers]
        rewards = "unknown" if unknown_rewards else "known"
        for name in ("psrl", "imed"):
            rows.append([f"`{name}`", rewards, *(both_regrets(s[name]) for s in samples)])
        best = [min(sample.regret.mean() for sample in pair.values()) for pair in samples]
        targets = zip(best, (17, 15), strict=True)
        cells = (f"at most {most}: {verdict(regret <= most)}" for regret, most in targets)
        rows.append(["Target for the better of the two", rewards, *cells])
    for peer in peers.PEERS if outside_runs else ():
        rows.append([f"statisticalrl's {peer.title}", "unknown"])
        for case in rivers:
            model = case.specs[0].compile()
            runs = [peers.run_peer(model, peer, case.steps, seed) for seed in range(outside_runs)]
            seconds, regret, gap_regret = np.array(runs).T
            rows[-1].append(both_regrets(Sample(regret, gap_regret, seconds.mean())))
    header = ["Learner", "Rewards", "RiverSwim 6", "RiverSwim 20"]
    return markdown("Regret (gap regret) on the rivers after 1e5 steps", header, rows)


@click.command()
@click.option("--only", metavar="TEXT", default="", help="Keep the models whose name has TEXT.")
@click.option(
    "--outside",
    metavar="RUNS",
    type=click.IntRange(0),
    default=0,
    help="Also run statisticalrl's learners on the rivers, which takes minutes for each run.",
)
@click.option("--jobs", type=click.IntRange(1), default=2, help="Models that run at once.")
def main(only: str, outside: int, jobs: int) -> None:
    """Compare all the learners. Intervals are 95%, and times are for one run on one core."""
    chosen = [case for case in cases() if only.casefold() in case.name.casefold()]
    if not chosen:
        raise click.BadParameter(f"no model's name has {only!r}", param_hint="--only")
    for rewards in ("known", "unknown"):
        comparison: Comparison = []
        run = partial(run_case, algorithms=list(ALGORITHMS), unknown_rewards=rewards == "unknown")
        # Processes, so that no run's time includes waiting for another's Python.
        with ProcessPoolExecutor(jobs) as pool:
            for case, samples in zip(chosen, pool.map(run, chosen), strict=True):
                click.echo(f"{case.name}, {rewards} rewards", err=True)
                comparison.append((case, samples))
        click.echo(f"## {rewards.capitalize()} rewards\n")
        click.echo(learner_table("Regret", comparison, lambda s: interval(s.regret)))
        click.echo(learner_table("Gap regret", comparison, lambda s: interval(s.gap_regret)))
        click.echo(learner_table("Time for a run", comparison, lambda s: duration(s.seconds)))
        if any(case.psrl_target for case in chosen):
            click.echo(target_table(comparison))
    click.echo("## Beside outside learners\n")
    click.echo(river_table(outside))


if __name__ == "__main__":
    main()
