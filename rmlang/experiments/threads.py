"""Runs on this machine's cores. The calling thread only waits, so it hears Ctrl-C at once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.experiments.plan import Plan, Sink
from rmlang.experiments.runs import Batch, Finished, Key, timed_run, warm_up
from rmlang.jit import core_count
from rmlang.simulation.run import STEPS_DONE, STOP, new_signals

_TICK = 0.1
_GRACE = 0.3


def run_on_threads(plan: Plan, keys: list[Key], sink: Sink, jobs: int | None) -> None:
    # Python learners hold the GIL, so they gain nothing from threads, and need not be safe on them.
    in_python = [key for key in keys if plan.runners[key[:2]].in_python]
    compiled = [key for key in keys if not plan.runners[key[:2]].in_python]
    if compiled:
        run_bytes = max(plan.runners[group].run_bytes for group in {key[:2] for key in compiled})
        _Pool(plan, compiled, sink).run(min(thread_count(jobs, run_bytes), len(compiled)))
    if in_python:
        _Pool(plan, in_python, sink).run(1)


def thread_count(jobs: int | None, run_bytes: int) -> int:
    """How many runs go at once. Without `jobs`, they share the memory limit of one run."""
    return max(1, min(core_count(), jobs or limits.LEARNER_BYTES.most // max(run_bytes, 1)))


class _Pool:
    """Threads that take runs from one queue, until it is empty or one of them fails."""

    def __init__(self, plan: Plan, keys: list[Key], sink: Sink) -> None:
        self._plan, self._sink = plan, sink
        self._groups = dict.fromkeys(key[:2] for key in keys)
        self._waiting: Iterator[Key] = iter(keys)
        self._finished: deque[Finished] = deque()
        self._faults: list[BaseException] = []
        self._signals: list[Int64s] = []  # for each thread

    def run(self, count: int) -> None:
        """Python waits at exit for threads inside numba, since ending them aborts the process.

        A user's code may hang, so its threads are not waited for.
        """
        may_hang = any(self._plan.record.algorithms[a].code_digest for _, a in self._groups)
        self._supervise(self._warm_up, 1, daemon=False)
        self._supervise(self._work, count, daemon=may_hang)

    def _supervise(self, work: Callable[[int], None], count: int, daemon: bool) -> None:
        # Events, because Ctrl-C during `Thread.join` makes Python 3.11 take the thread for ended.
        ended = [threading.Event() for _ in range(count)]
        self._signals = [new_signals() for _ in range(count)]
        try:
            for number, end in enumerate(ended):
                arguments = work, number, end
                threading.Thread(target=self._guarded, args=arguments, daemon=daemon).start()
            for end in ended:
                while not (end.wait(_TICK) or self._faults):
                    self._deliver()
            if self._faults:
                raise self._faults[0]
        except BaseException:
            for signals in self._signals:
                signals[STOP] = 1
            deadline = time.monotonic() + _GRACE
            for end in ended:
                end.wait(max(0, deadline - time.monotonic()))
            raise
        finally:
            self._deliver()

    def _deliver(self) -> None:
        runs = [self._finished.popleft() for _ in range(len(self._finished))]
        if runs:
            self._sink.accept(Batch.of(runs))
        self._sink.report(sum(int(signals[STEPS_DONE]) for signals in self._signals))

    def _guarded(self, work: Callable[[int], None], number: int, end: threading.Event) -> None:
        try:
            work(number)
        except BaseException as fault:
            self._faults.append(fault)
        finally:
            end.set()

    def _warm_up(self, number: int) -> None:
        for group in self._groups:
            if not self._signals[number][STOP]:
                warm_up(self._plan.runners[group])

    def _work(self, number: int) -> None:
        plan, signals = self._plan, self._signals[number]
        seed, checkpoints = plan.record.options.seed, plan.checkpoints
        for key in self._waiting:
            run = timed_run(plan.runners[key[:2]], key, seed, checkpoints, signals)
            if signals[STOP]:
                return
            signals[STEPS_DONE] = 0
            self._finished.append(run)
