"""The exact gain and all diameters beside Storm; large gains and sweeps beside the release.

Storm runs with its default methods and its default precision of 1e-6, on a compact model
in its own language. Its answers must agree with ours.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import stormpy

import rmlang
from benchmarks.models import cube, four_rooms, four_rooms_prism, random_world, room_side
from benchmarks.release import ROOT, release_source
from benchmarks.timing import (
    RMLANG,
    Row,
    duration,
    faster,
    paired_seconds,
    peak_mebibytes,
    process,
    seconds,
)
from rmlang.analysis.gain import solve
from rmlang.analysis.hitting import times_to
from rmlang.analysis.mdp import product_mdp

# Storm takes about as long for every target, so a sample of them stands for all.
SAMPLED_TARGETS = 60


class Rooms:
    """Four rooms with about so many product states, as both tools hold them."""

    def __init__(self, folder: Path, states: int) -> None:
        side = room_side(states)
        self.spec, prism = folder / f"rooms{side}.rm", folder / f"rooms{side}.prism"
        self.spec.write_text(four_rooms(side))
        steps = 'rewards "steps"\n  true : 1;\nendrewards\n'
        prism.write_text(four_rooms_prism(side) + steps)
        self.model = rmlang.load(self.spec).compile()
        began = time.perf_counter()
        self.program = stormpy.parse_prism_program(str(prism))
        options = stormpy.BuilderOptions(build_full=True)
        self.mdp = stormpy.build_model(self.program, options=options)
        self.storm_building = time.perf_counter() - began
        self.name = f"four rooms of {self.mdp.nr_states:,} product states"

    def storm_numbers(self) -> dict[tuple[int, ...], int]:
        """Its number for each (q, row, col)."""
        variables = {v.name: v for module in self.program.modules for v in module.integer_variables}
        read = self.mdp.state_valuations.get_values_states
        columns = [read(variables[name].expression_variable) for name in ("q", "row", "col")]
        return {values: state for state, values in enumerate(zip(*columns, strict=True))}

    def ask_storm(self, formula: str) -> tuple[float, float]:
        """Its answer at the start, and the seconds that it took."""
        (parsed,) = stormpy.parse_properties(formula, self.program)
        began = time.perf_counter()
        result = stormpy.model_checking(self.mdp, parsed)
        return float(result.get_value(self.mdp.initial_states[0])), time.perf_counter() - began


def gain_rows(rooms: Rooms) -> Iterator[Row]:
    gain, storm = rooms.ask_storm('R{"reward"}max=? [ LRA ]')
    assert math.isclose(gain, rooms.model.gain, rel_tol=1e-5)
    ours, command = paired_seconds(
        lambda: solve(rooms.model._task.product),
        process(*RMLANG, "compile", rooms.spec, "--no-diameters"),
        repeats=3,
    )
    yield faster(f"Exact gain, {rooms.name}", ours, "Storm", storm, 20)
    target = 10 if rooms.mdp.nr_states >= 10_000 else None
    whole = storm + rooms.storm_building
    yield faster(f"`compile --no-diameters`, {rooms.name}", command, "Storm", whole, target)


def diameter_row(rooms: Rooms) -> Row:
    task, count = rooms.model._task, rooms.mdp.nr_states
    times, number = [], rooms.storm_numbers()
    for target in np.random.default_rng(0).choice(count, SAMPLED_TARGETS, replace=False):
        q, o = divmod(task.product.states[target], task.world.observation_count)
        row, col = task.world.valuations[o]
        label = f"target{target}"
        rooms.mdp.labeling.add_label(label)
        rooms.mdp.labeling.add_label_to_state(label, number[q, row, col])
        steps, taken = rooms.ask_storm(f'R{{"steps"}}min=? [ F "{label}" ]')
        ours = task.product.start @ times_to(product_mdp(task.product), target)
        assert math.isclose(steps, ours, rel_tol=1e-4)
        times.append(taken)
    (command,) = paired_seconds(process(*RMLANG, "compile", rooms.spec, "--diameters"), repeats=1)
    peer = f"Storm, from {SAMPLED_TARGETS} of the targets"
    return faster(
        f"`compile --diameters`, {rooms.name}", command, peer, sum(times) / len(times) * count, 10
    )


def other_rows() -> Iterator[Row]:
    specs = {
        "RiverSwim 100,000": rmlang.load("riverswim", {"N": 100_000}),
        "a ring of 10,000 machine states": rmlang.load("ring", {"Q": 10_000}),
        "a sparse random world of 2,000 observations": rmlang.loads(random_world(2_000, 4)),
    }
    for name, spec in specs.items():
        product = spec.compile()._task.product
        (taken,) = paired_seconds(lambda product=product: solve(product), repeats=1)
        yield Row(f"Exact gain, {name}", duration(taken), "", "")


def memory_row(folder: Path) -> Row:
    spec, peaks = folder / "million.rm", []
    spec.write_text(four_rooms(room_side(1_000_000)))
    taken = seconds(lambda: peaks.append(peak_mebibytes(*RMLANG, "compile", spec)))
    work = "`compile`, four rooms of 1e6 product states"
    return Row(work, duration(taken), "", f"{peaks[0]:,.0f} MiB", "at most 1 GiB", peaks[0] <= 1024)


def release_rows(folder: Path) -> Iterator[Row]:
    script = ROOT / "benchmarks/solving_script.py"
    commands = [
        ["env", f"PYTHONPATH={source}", sys.executable, "-P", script]
        for source in (ROOT, release_source())
    ]

    def compared(work: str, *arguments: object) -> Row:
        # The first turn may have to compile kernels.
        for _ in range(2):
            (ours, answer), (theirs, expected) = (
                json.loads(subprocess.check_output([*command, *arguments])) for command in commands
            )
        assert math.isclose(answer, expected, rel_tol=1e-9)
        return faster(work, ours, "release 0.1.0", theirs, 2)

    spec = folder / "large.rm"
    for name, text in ("four rooms", four_rooms(room_side(250_000))), ("a cube", cube(50)):
        spec.write_text(text)
        yield compared(f"Exact gain, {name} of 250,000 product states", "gain", spec)
        ours, theirs = (peak_mebibytes(*command, "gain", spec) for command in commands)
        sizes = f"{ours:,.0f} MiB", f"release 0.1.0: {theirs:,.0f} MiB", f"{ours / theirs:.2f} ×"
        yield Row(f"Memory for that gain, {name}", *sizes, "at most 1 ×", ours <= theirs)
    for values in range(2, 102), range(2, 1002, 10), range(902, 1002):
        work = f"A sweep of RiverSwim over N = {values[0]}, {values[1]}, …, {values[-1]}"
        yield compared(f"{work}, one step each", "sweep", ",".join(map(str, values)))


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for states in (3_000, 10_000, 15_000):
            yield from gain_rows(Rooms(folder, states))
        for states in (3_000, 5_000):
            yield diameter_row(Rooms(folder, states))
        yield from other_rows()
        yield from release_rows(folder)
        yield memory_row(folder)
