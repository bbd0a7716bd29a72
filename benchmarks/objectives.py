"""Discounted and total values beside Storm and QuantEcon, and the cost of evaluating a policy.

The peers run to a precision of 1e-6, and their answers must agree with ours. Storm is timed both
with its default, which is sound, and with plain value iteration, which is not. Times are the
processor's, and leave out building the model.
"""

import json
import math
import multiprocessing
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import stormpy

import rmlang
from benchmarks.peers import peer_python
from benchmarks.timing import Row, duration, faster, peak_mebibytes
from rmlang.ir.objective import AVERAGE, TOTAL, Objective
from rmlang.model.task import Task
from rmlang.objectives import best_chance, policy_value, solve
from rmlang.objectives.episodes import episodic_mdp

SIDE = 316
DISCOUNTED = Objective("discounted", 0.99)
QUANTECON = "0.11.4"
STORM_LIMIT = 170  # seconds
CALLS = 30_000


def is_hole(side: int) -> np.ndarray:
    """A scattered tenth of the cells, by a formula that `grid_prism` repeats."""
    cell = np.arange(side * side).reshape(side, side)
    return (cell * cell + 1) % 10_007 % 10 == 0


def grid(side: int, step: int, goal: int, holes: bool = False) -> str:
    """From one corner to the other. A move slips to each side with chance 0.1."""
    cells = np.where(is_hole(side) & holes, "H", ".")
    cells[0, 0], cells[-1, -1] = "SG"
    rows = "\n".join("".join(row) for row in cells)
    return f'''
        world Grid {{
          grid """\n{rows}\n"""
          actions up, right, down, left
          start cell == "S"
          on any {{
            0.1: move(clockwise(action))
            0.1: move(counterclockwise(action))
            else: move(action)
          }}
          label goal = cell' == "G"
          label hole = not cell' in ("S", ".", "G")
        }}
        machine Cross {{
          states going
          final done, fell
          going -> done on goal reward {goal}
          going -> fell on hole
          going -> going otherwise reward {step}
        }}'''


def grid_prism(side: int, holes: bool = False) -> str:
    """The same world as `grid`. The reward `goal` is a step's chance of arriving."""
    last = side - 1
    moves = ["(r'=max(r-1,0))", f"(c'=min(c+1,{last}))", f"(r'=min(r+1,{last}))", "(c'=max(c-1,0))"]
    hole = f"mod(mod((r*{side}+c)*(r*{side}+c)+1, 10007), 10)=0" if holes else "false"
    lines = ["mdp", f"formula done = r={last} & c={last};", f"formula over = done | {hole};"]
    lines += ["module grid", f"r : [0..{last}] init 0;", f"c : [0..{last}] init 0;"]
    arrivals = []
    for a in range(4):
        ways = {a: 0.8, (a + 1) % 4: 0.1, (a - 1) % 4: 0.1}
        lines.append(f"[a{a}] !over -> {' + '.join(f'{p}:{moves[w]}' for w, p in ways.items())};")
        arrivals.append(f"[a{a}] r={last} & c={last - 1} : {ways.get(1, 0)};")
        arrivals.append(f"[a{a}] r={last - 1} & c={last} : {ways.get(2, 0)};")
    lines += ["[] over -> true;", "endmodule", 'label "done" = done;']
    lines += ['rewards "steps" !over : 1; endrewards', 'rewards "goal"', *arrivals, "endrewards"]
    return "\n".join(lines)


def timed(work: Callable[[], float], repeats: int = 1) -> tuple[float, float]:
    """The least processor time of some runs, and the answer."""
    times = []
    for _ in range(repeats):
        began, answer = time.process_time(), work()
        times.append(time.process_time() - began)
    return min(times), answer


def ask_storm(path: Path, formula: str, sound: bool, limit: int = 0) -> tuple[float, float]:
    """Its time and its answer. With a limit, the process ends after so much processor time."""
    program = stormpy.parse_prism_program(str(path))
    mdp = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    (parsed,) = stormpy.parse_properties(formula, program)
    settings = stormpy.environments.default(mdp) if sound else stormpy.Environment()
    if limit:
        signal.setitimer(signal.ITIMER_PROF, limit)

    def check() -> float:
        result = stormpy.model_checking(mdp, parsed, environment=settings)
        return float(result.get_value(mdp.initial_states[0]))

    return timed(check)


def ask_quantecon(folder: Path, task: Task) -> tuple[float, float]:
    mdp, path = episodic_mdp(task.product), folder / "grid.npz"
    row_start, successor, probability = mdp.rows
    arrays = {"row_start": row_start, "successor": successor, "probability": probability}
    np.savez(path, reward=mdp.reward, start=task.product.start, **arrays)
    script = Path(__file__).with_name("quantecon_script.py")
    command = [peer_python("quantecon", QUANTECON), "-I", script, path, str(DISCOUNTED.discount)]
    seconds, value = json.loads(subprocess.check_output(command))
    return seconds, abs(value)


def value_rows(folder: Path) -> Iterator[Row]:
    prism = folder / "grid.prism"
    prism.write_text(grid_prism(SIDE))
    discounting = f"[ Cdiscount={DISCOUNTED.discount} ]"
    for objective, step, goal, formula in (
        (DISCOUNTED, 0, 1, f'R{{"goal"}}max=? {discounting}'),
        (DISCOUNTED, -1, -1, f'R{{"steps"}}min=? {discounting}'),
        (TOTAL, -1, -1, 'R{"steps"}min=? [ F "done" ]'),
    ):
        task = rmlang.loads(grid(SIDE, step, goal)).compile()._task
        ours, value = timed(lambda task=task, wanted=objective: solve(task, wanted).value, 4)
        peers = {
            "Storm": ask_storm(prism, formula, sound=True),
            "Storm, not sound": ask_storm(prism, formula, sound=False),
        }
        if objective == DISCOUNTED:
            peers["QuantEcon"] = ask_quantecon(folder, task)
        pays = "each step costs" if step else "its goal pays"
        work, value = f"`{objective}`, a slippery grid of 1e5 states where {pays}", abs(value)
        for name, (theirs, answer) in peers.items():
            assert math.isclose(answer, value, rel_tol=1e-4, abs_tol=1e-6), (name, answer)
            yield faster(work, ours, f"{name}, off by {abs(answer / value - 1):.0e}", theirs, 2)


def _storm_chance(path: Path, answers: "multiprocessing.SimpleQueue") -> None:
    answers.put(ask_storm(path, 'Pmax=? [ F "done" ]', sound=True, limit=STORM_LIMIT))


def chance_row(folder: Path) -> Row:
    task = rmlang.loads(grid(SIDE, 0, 1, holes=True)).compile()._task
    ours, chance = timed(lambda: best_chance(task, "done"))
    prism, answers = folder / "holes.prism", multiprocessing.SimpleQueue()
    prism.write_text(grid_prism(SIDE, holes=True))
    storm = multiprocessing.Process(target=_storm_chance, args=(prism, answers))
    storm.start()
    storm.join()
    work = "`best_chance`, that grid with a tenth of its cells as holes"
    if storm.exitcode == -signal.SIGPROF:
        return faster(work, ours, "Storm, stopped unfinished", STORM_LIMIT, 10)
    assert storm.exitcode == 0
    theirs, answer = answers.get()
    assert math.isclose(answer, chance, rel_tol=1e-5)
    return faster(work, ours, "Storm", theirs, 10)


def policy_rows() -> Iterator[Row]:
    """Policies as a learner's are: from all but random to all but optimal."""
    rng = np.random.default_rng(0)
    for name, spec, count in (
        ("`office_both`", rmlang.load("office_both"), 1_000),
        ("`office_both` with slip 0.2", rmlang.load("office_both", {"slip": 0.2}), 1_000),
        ("a slippery grid of 20,000 states", rmlang.loads(grid(141, 0, 1)), 20),
    ):
        task = spec.compile()._task
        for objective in (Objective("discounted", 0.9), TOTAL, AVERAGE):
            best = solve(task, objective).policy
            shares = np.linspace(0, 1, count)[:, None]
            is_wrong = rng.random((count, len(best))) < shares
            policies = np.where(is_wrong, rng.integers(4, size=is_wrong.shape), best)
            policy_value(task, objective, best, CALLS)
            began = time.process_time()
            for policy in policies:
                policy_value(task, objective, policy, CALLS)
            taken = (time.process_time() - began) / count
            yield Row(f"A policy's value, `{objective}`, {name}", duration(taken), "", "")


def memory_rows(folder: Path) -> Iterator[Row]:
    spec = folder / "million.rm"
    spec.write_text(grid(1_000, -1, 0))
    program = (
        "import sys, rmlang; from rmlang.objectives import solve;"
        "from rmlang.ir.objective import Objective;"
        "solve(rmlang.load(sys.argv[1]).compile()._task, Objective(*sys.argv[2:]))"
    )
    gain, *others = (
        peak_mebibytes(sys.executable, "-c", program, spec, *str(objective).split())
        for objective in (AVERAGE, DISCOUNTED, TOTAL)
    )
    for objective, peak in zip((DISCOUNTED, TOTAL), others, strict=True):
        work, ratio = f"Memory, `{objective}`, 1e6 states", f"{peak / gain:.2f} ×"
        sizes = f"{peak:,.0f} MiB", f"the gain: {gain:,.0f} MiB"
        yield Row(work, *sizes, ratio, "at most 1 ×", peak <= gain)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from value_rows(folder)
        yield chance_row(folder)
        yield from policy_rows()
        yield from memory_rows(folder)
