"""Runs on this machine's cores. The calling thread only waits, so it hears Ctrl-C at once."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, wait

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.experiments.plan import REPORT_SECONDS, Plan, Sink
from rmlang.experiments.runs import Batch, Finished, Key, timed_run, warm_up
from rmlang.jit import core_count
from rmlang.simulation.run import STEPS_DONE, STOP, new_signals

_SECONDS_TO_STOP = 0.3  # After an error or Ctrl-C, threads are given so long to end.


def run_on_threads(plan: Plan, keys: list[Key], sink: Sink, jobs: int | None) -> None:
    # Python learners hold the GIL, so they gain nothing from threads, and need not be safe on them.
    in_python = [key for key in keys if plan.runners[key[:2]].in_python]
    compiled = [key for key in keys if not plan.runners[key[:2]].in_python]
    if compiled:
        run_bytes = max(plan.runners[group].run_bytes for group in {key[:2] for key in compiled})
        _run(plan, compiled, sink, min(thread_count(jobs, run_bytes), len(compiled)))
    if in_python:
        _run(plan, in_python, sink, 1)


def thread_count(jobs: int | None, run_bytes: int) -> int:
    """How many runs go at once. Without `jobs`, they share the memory limit of one run."""
    return max(1, min(core_count(), jobs or limits.LEARNER_BYTES.most // max(run_bytes, 1)))


def _run(plan: Plan, keys: list[Key], sink: Sink, count: int) -> None:
    """`count` threads take runs from one queue, until it is empty or one of them fails."""
    groups, waiting, finished = (
        dict.fromkeys(key[:2] for key in keys),
        iter(keys),
        deque[Finished](),
    )

    def load_kernels(signals: Int64s) -> None:
        for group in groups:
            if not signals[STOP]:
                warm_up(plan.runners[group])

    def do_runs(signals: Int64s) -> None:
        seed, checkpoints = plan.record.options.seed, plan.checkpoints
        for key in waiting:
            run = timed_run(plan.runners[key[:2]], key, seed, checkpoints, signals)
            if signals[STOP]:
                return
            signals[STEPS_DONE] = 0
            finished.append(run)

    def deliver(signals: list[Int64s]) -> None:
        if runs := [finished.popleft() for _ in range(len(finished))]:
            sink.accept(Batch.of(runs))
        sink.report(sum(int(each[STEPS_DONE]) for each in signals))

    # Python must wait at exit for threads inside numba, since ending them aborts the process.
    # But a user's code may hang, so its threads are daemons.
    may_hang = any(plan.record.algorithms[a].code_digest for _, a in groups)
    for work, threads, daemon in (load_kernels, 1, False), (do_runs, count, may_hang):
        signals, running = [new_signals() for _ in range(threads)], set[Future[object]]()
        try:
            running.update(_start(work, each, daemon) for each in signals)
            while running:
                ended, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                deliver(signals)
        except BaseException:
            for each in signals:
                each[STOP] = 1
            wait(running, _SECONDS_TO_STOP)
            deliver(signals)
            raise


def _start(work: Callable[[Int64s], object], signals: Int64s, daemon: bool) -> Future[object]:
    """Calls `work` on a new thread. The standard library's pool has no daemon threads."""
    future = Future[object]()

    def call() -> None:
        try:
            future.set_result(work(signals))
        except BaseException as fault:
            future.set_exception(fault)

    threading.Thread(target=call, daemon=daemon).start()
    return future
