"""Runs on a Dask cluster. Workers need rmlang, but neither the spec nor a shared disk."""

import pickle
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from functools import lru_cache
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple
from uuid import uuid4

from rmlang.arrays import Int64s
from rmlang.diagnostics import RmlangError, bad_option, error
from rmlang.experiments.importing import pickle_for_workers
from rmlang.experiments.options import Options
from rmlang.experiments.plan import REPORT_SECONDS, Plan, Sink
from rmlang.experiments.runs import Batch, Key, timed_run, warm_up
from rmlang.files import needs_extra
from rmlang.learners.algorithm import Runner
from rmlang.simulation.run import STOP, new_signals
from rmlang.version import __version__

_CONNECT_SECONDS = 10
_POLL_SECONDS = 1.0  # A worker asks the scheduler so often whether its runs are still wanted.
# Runs are bundled so that the scheduler's cost for a task, some milliseconds, stays small.
_STEPS_IN_A_TASK = 1_000_000
_FEWEST_TASKS_IN_A_GROUP = 16
_building, _in_python = threading.Lock(), threading.Lock()


class _Job(NamedTuple):
    """What a worker needs besides the model and the learner."""

    version: str
    options: Options
    checkpoints: Int64s
    lock: str  # The runs are wanted for as long as the Dask lock of this name is held.


def run_on_cluster(plan: Plan, keys: list[Key], sink: Sink, client: Any) -> None:
    """Does the runs on the cluster of a Dask client, or of a scheduler's address."""
    with needs_extra("dask"):
        import distributed

    is_given = isinstance(client, distributed.Client)
    with nullcontext(client) if is_given else _connect(client) as connection:
        # Workers stop when this lock is released, as it soon is if this process is killed.
        lock = distributed.Lock(f"rmlang-{uuid4().hex}", connection.scheduler, connection.loop)
        lock.acquire()
        try:
            _gather(plan, keys, sink, connection, lock.name)
        except distributed.KilledWorker:
            cause = "one run killed several workers in turn, which usually means too little memory"
            raise error("cluster", cause) from None
        except CancelledError:
            raise _cancelled() from None
        finally:
            if connection.status == "running":
                lock.release()


def _cancelled() -> RmlangError:
    message = "the scheduler went away, or cancelled the runs"
    return error("cluster", message, hint="with an output folder, a repeat resumes")


def _connect(address: object) -> Any:
    from distributed import Client

    if not (isinstance(address, str) and address.strip()):
        raise bad_option(f"expected a Dask client or a scheduler's address, not {address!r}")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, OverflowError):
        raise bad_option(f"expected an address such as tcp://host:8786, not {address!r}") from None
    except OSError:
        raise error("cluster", f"no Dask scheduler answers at {address}") from None


def _gather(plan: Plan, keys: list[Key], sink: Sink, client: Any, lock: str) -> None:
    """Submits the runs, and passes each batch to `sink` as it ends."""
    job = _Job(__version__, plan.record.options, plan.checkpoints, lock)
    # Tasks and not scattered data: the scheduler can make these again if a worker is lost.
    conditions = [client.submit(bytes, pickle.dumps(each)) for each in plan.conditions]
    pickles: dict[int, bytes] = {}
    for (_, a), algorithm in plan.algorithms.items():
        if id(algorithm) not in pickles:
            pickles[id(algorithm)] = pickle_for_workers(algorithm, plan.record.algorithms[a].name)
    if not client.nthreads():
        print("Waiting for the cluster to start a worker.", file=sys.stderr)
    ended: SimpleQueue[Any] = SimpleQueue()
    waiting = set()
    try:
        for bundle in _bundles(keys, job.options):
            s, a, _ = bundle[0]
            arguments = job, conditions[s], pickles[id(plan.algorithms[s, a])], bundle
            future = client.submit(_run_bundle, *arguments, pure=False)
            waiting.add(future)
            future.add_done_callback(ended.put)
        while waiting:
            with suppress(Empty):
                future = ended.get(timeout=REPORT_SECONDS)
                sink.accept(future.result())
                waiting.remove(future)
                future.release()
            if client.status != "running":
                raise CancelledError
            sink.report(0)
    finally:
        if waiting and client.status == "running":
            client.cancel(list(waiting))


def _bundles(keys: list[Key], options: Options) -> Iterator[list[Key]]:
    size = max(1, min(_STEPS_IN_A_TASK // options.steps, options.runs // _FEWEST_TASKS_IN_A_GROUP))
    for _, members in groupby(keys, lambda key: key[:2]):
        group = list(members)
        yield from (group[first : first + size] for first in range(0, len(group), size))


def _run_bundle(job: _Job, conditions: bytes, algorithm: bytes, keys: list[Key]) -> Batch:
    """Does some runs of one algorithm in one setting, on a worker."""
    from distributed import Lock

    if job.version != __version__:
        message = f"a worker has rmlang {__version__}, and this is {job.version}"
        raise error("cluster", message, hint="install the same release on every machine")
    with _building:
        runner = _runner(conditions, algorithm)
    wanted = Lock(job.lock)
    signals, ended, runs = new_signals(), threading.Event(), []

    def watch() -> None:
        # Dask cannot stop a thread, so a cancelled run would hold its core to the end.
        while not (ended.wait(_POLL_SECONDS) or signals[STOP]):
            signals[STOP] = not wanted.locked()

    threading.Thread(target=watch, daemon=True).start()
    try:
        # A Python learner may keep state in its class, so its runs go one at a time.
        with _in_python if runner.in_python else nullcontext():
            for key in keys:
                runs.append(timed_run(runner, key, job.options.seed, job.checkpoints, signals))
                if signals[STOP]:
                    raise _cancelled()
    finally:
        ended.set()
    return Batch.of(runs)


@lru_cache(maxsize=2)
def _runner(conditions: bytes, algorithm: bytes) -> Runner:
    runner: Runner = pickle.loads(algorithm).prepare(pickle.loads(conditions))
    warm_up(runner)
    return runner
