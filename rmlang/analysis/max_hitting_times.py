"""The largest hitting times of a communicating process, without keeping all S × S of them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rmlang.analysis.hitting import times_to
from rmlang.analysis.mdp import Mdp
from rmlang.arrays import Bools, Floats, Int32s, Int64s
from rmlang.jit import core_count, kernel

if TYPE_CHECKING:
    from rmlang.analysis.batches import Sweeper

# Work is counted in transitions swept, so that what is left out does not depend on the machine.
_QUICK = 5e8
_LEAST_SWEEPS = 30
# Up to this many states, solving each target by itself is quicker than loading the kernels.
_FEW = 48
_MOST_STATES_IN_FLIGHT = 1_000_000  # over all threads, which bounds their memory
_BATCH = 32  # targets, one for each lane of a sweep


class NotQuickError(Exception):
    """The times would take more than a few seconds."""


class MaxHittingTimes(NamedTuple):
    between: Floats  # [groups, groups]: from a state of one group to a state of the other
    local: Floats  # [S]: from one possible successor of a state to another


def may_be_quick(mdp: Mdp) -> bool:
    return _sweep_work(mdp) * _LEAST_SWEEPS * (mdp.size / _BATCH) <= _QUICK


def max_hitting_times(
    mdp: Mdp, group: Int64s, groups: int, only_if_quick: bool, advance: Callable[[int], None]
) -> MaxHittingTimes:
    """The longest hitting times between groups of states, and among each state's successors.

    `group` is a rising number for each state but the restart. `advance` counts finished targets.
    """
    count = len(group)
    found = MaxHittingTimes(np.zeros((groups, groups)), np.zeros(count))
    sweeper, lock, stopped = None, threading.Lock(), threading.Event()
    if count > _FEW:
        from rmlang.analysis.batches import Sweeper

        mdp = mdp._replace(work=mdp.work * count**2)
        sweeper = Sweeper(mdp)
    batches = [np.arange(first, min(first + _BATCH, count)) for first in range(0, count, _BATCH)]
    share = _QUICK / len(batches) if only_if_quick else np.inf
    present, first_of_group = np.unique(group, return_index=True)

    def measure(targets: Int64s, budget: float) -> int:
        times = _times(mdp, sweeper, targets, budget, stopped)
        longest = np.maximum.reduceat(times[:count], first_of_group)
        local = _local_diameters(mdp, times)
        with lock:
            np.maximum.at(found.between, np.ix_(present, group[targets]), longest)
            np.maximum(found.local, local[:count], out=found.local)
        return len(targets)

    pool = ThreadPoolExecutor(max(1, min(core_count(), _MOST_STATES_IN_FLIGHT // mdp.size)))
    try:
        # One batch tells whether all will be quick; the others give up only if it was far off.
        if only_if_quick:
            advance(measure(batches.pop(len(batches) // 2), share))
        for done in pool.map(measure, batches, repeat(8 * share)):
            advance(done)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
    return found


def _times(
    mdp: Mdp, sweeper: "Sweeper | None", targets: Int64s, budget: float, stopped: threading.Event
) -> Floats:
    """[S, targets]: by sweeps for as long as they may pay, and then one target at a time."""
    spent, target_work = 0.0, 1e6 + 100 * len(mdp.rows.successor)

    def spend(work: float) -> None:
        nonlocal spent
        spent += work
        if stopped.is_set() or spent > budget:
            raise NotQuickError

    def may_sweep(sweeps: int) -> bool:
        spend(sweeps * _sweep_work(mdp))
        return spent < _BATCH * target_work / 2

    times, exact = np.empty((mdp.size, _BATCH)), np.zeros(_BATCH, np.bool_)
    if sweeper:
        times, exact = sweeper.solve(targets, may_sweep)
    for lane in np.flatnonzero(~exact[: len(targets)]):
        spend(target_work)
        times[:, lane] = times_to(mdp, int(targets[lane]))
    return np.ascontiguousarray(times[:, : len(targets)])


def _sweep_work(mdp: Mdp) -> int:
    return len(mdp.rows.successor) + 8 * mdp.size + 5_000


def _local_diameters(mdp: Mdp, times: Floats) -> Floats:
    """For each state that can lead to a target, the longest time to it from another successor."""
    start = mdp.state_start()
    successor, is_target = mdp.rows.successor, times == 0
    if mdp.duration[-1] == 0:
        starts = successor[start[-2] :]
        times[-1], is_target[-1] = times[starts].max(axis=0), is_target[starts].any(axis=0)
    local = np.zeros(mdp.size)
    near = np.flatnonzero(mdp.touching(np.asarray(is_target.any(axis=1))).any(axis=1))
    _longest_nearby.sized(mdp.work)(start, successor, near, is_target, times, local)
    return local


@kernel
def _longest_nearby(
    start: Int64s, successor: Int32s, states: Int64s, is_target: Bools, times: Floats, local: Floats
) -> None:
    for state in states:
        for lane in range(times.shape[1]):
            leads_to_target, longest = False, local[state]
            for other in successor[start[state] : start[state + 1]]:
                leads_to_target |= is_target[other, lane]
                longest = max(longest, times[other, lane])
            if leads_to_target:
                local[state] = longest
