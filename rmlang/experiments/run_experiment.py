"""Running a planned experiment: the missing runs are done, and each is saved as it ends."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np

from rmlang.diagnostics import bad_option
from rmlang.experiments.curves import Curves
from rmlang.experiments.folder import Folder
from rmlang.experiments.options import whole_number
from rmlang.experiments.plan import Plan, Sink
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.runs import Batch, Key, busy_seconds
from rmlang.experiments.threads import run_on_threads
from rmlang.solved_model import Progress

Executor = Callable[[Plan, list[Key], Sink], None]


def executor(jobs: object, client: object) -> Executor:
    """What does the runs: at most `jobs` local threads, or the cluster of a Dask `client`."""
    if client is None:
        threads = None if jobs is None else whole_number("jobs", jobs)
        return partial(run_on_threads, jobs=threads)
    if jobs is not None:
        raise bad_option("jobs counts local threads, so it does not go with a cluster")
    from rmlang.experiments.cluster import run_on_cluster

    return partial(run_on_cluster, client=client)


def run_experiment(
    plan: Plan, execute: Executor, output: str | os.PathLike[str] | None, progress: Progress
) -> Curves:
    """Does the runs that the folder `output` lacks, or all of them if there is no folder."""
    if output is None:
        return _Collector(plan.record, progress, None).complete(plan, execute)
    if not os.fspath(output):
        raise bad_option("the output folder's name is empty")
    folder = Folder(output)
    # It is checked before it is locked too, so that a folder that is refused gets no lock file.
    if not folder.holds_finished(plan.record):
        with folder.locked():
            folder.adopt_extension()
            if not folder.holds_finished(plan.record):
                earlier = folder.load() if folder.is_finished else None
                place = folder.extension_for(plan.record) if earlier else folder
                collector = _Collector(place.begin(plan.record), progress, place)
                if earlier:
                    collector.take_over(earlier)
                curves = collector.complete(plan, execute)
                place.finish(curves)
                folder.adopt_extension()
                return curves
    curves = folder.load()
    folder.saved_runs.discard()
    return curves


class _Collector:
    """Gathers finished runs into the curves, and saves them in the folder if there is one."""

    def __init__(self, record: ExperimentRecord, progress: Progress, folder: Folder | None) -> None:
        self._curves = Curves.blank(record)
        self._periods = np.zeros((*record.shape, 2))
        self._done = np.zeros(record.shape, bool)
        self._earlier_seconds = np.zeros(record.shape[:2])
        self._progress, self._folder = progress, folder
        for batch in folder.saved_runs.batches() if folder else ():
            self._enter(batch)

    def take_over(self, earlier: Curves) -> None:
        """Enters the runs of a finished experiment with fewer runs or algorithms."""
        algorithms = [self._curves.algorithm_index(name) for name in earlier.record.names]
        runs = slice(earlier.record.options.runs)
        for name, values in self._curves.measures.items():
            values[:, algorithms, runs] = earlier.measures[name]
        for new, old in zip(self._curves.last, earlier.last, strict=True):
            new.policy[algorithms, runs], new.visits[algorithms, runs] = old.policy, old.visits
        self._earlier_seconds[:, algorithms] = earlier.record.seconds or 0
        self._done[:, algorithms, runs] = True

    def complete(self, plan: Plan, execute: Executor) -> Curves:
        """Does the missing runs, and returns all the curves with their seconds."""
        for repeat in plan.repeats:
            self._done[repeat] = True
        missing = [(s, a, run) for s, a, run in np.argwhere(~self._done).tolist()]
        self.report(0)
        if missing:
            execute(plan, missing, self)
        assert self._done.all()
        self._copy_repeats(plan)
        for s, feasible in plan.feasible.items() if self._curves.last else ():
            self._curves.last[s].name_feasible_actions(feasible)
        busy = [[busy_seconds(periods) for periods in setting] for setting in self._periods]
        seconds = (self._earlier_seconds + busy).tolist()
        return self._curves._replace(record=self._curves.record._replace(seconds=seconds))

    def _copy_repeats(self, plan: Plan) -> None:
        """A learner whose options are not swept ran once, and its runs count in each setting."""
        for (s, a), first in plan.repeats.items():
            for values in self._periods, *self._curves.measures.values():
                values[s, a] = values[first, a]
            if last := self._curves.last:
                last[s].policy[a], last[s].visits[a] = last[first].policy[a], last[first].visits[a]

    def accept(self, batch: Batch) -> None:
        if self._folder:
            self._folder.saved_runs.save(batch)
        self._enter(batch)

    def report(self, steps_under_way: int) -> None:
        steps = self._curves.record.options.steps
        self._progress(int(self._done.sum()) * steps + steps_under_way, self._done.size * steps)

    def _enter(self, batch: Batch) -> None:
        index = tuple(batch.keys.T)
        for name, values in self._curves.measures.items():
            values[index] = batch.measures[name].reshape(len(batch.keys), -1)
        for name in ("policy", "visits") if self._curves.last else ():
            rest = batch.measures[name]
            for s, a, run in batch.keys.tolist():
                place = getattr(self._curves.last[s], name)[a, run]
                place.flat, rest = rest[: place.size], rest[place.size :]
        self._periods[index] = batch.periods
        self._done[index] = True
