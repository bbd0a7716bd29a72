"""Our learners beside those of statisticalrl-learners, on the same product MDP.

That package pins numpy 1.24, which needs Python 3.11 or older, so it gets an environment of its
own in rmlang's cache folder on first use. It is given the reachable product as dense tensors.

What differs:
- Its learners always estimate the mean rewards, so ours are timed both with and without knowing
  them. Each step pays it R(s, a), without noise.
- Its UCRL2 and PSRL plan to a precision of 1/t in at most 1,000 sweeps; ours plan to 1/√t.
- Its PSRL ends an episode when a count doubles. `tsde` also ends them by length, so it plans more.
- Its IMED-RL plans at every step, on the product's own counts. `imed` shares counts across machine
  states and plans when one has grown by half, so it is a variant and not a port.
- Times cover learning and stepping, on one core, and neither side's start-up.
"""

import json
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rmlang
from benchmarks.timing import Row, faster
from rmlang.files import cache_folder

VERSION = "2.2507"
STEPS = 100_000
_OUR_RUNS = 20


class Peer(NamedTuple):
    title: str
    module: str
    counterpart: str
    least_speed_up: int


PEERS = (
    Peer("UCRL2", "UCRL2", "ucrl2", 500),
    Peer("UCRL2B", "UCRL2B", "ucrl2b", 500),
    Peer("PSRL", "PSRL", "tsde", 500),
    Peer("IMED-RL", "IMED_RL", "imed", 100),
)


class PeerRun(NamedTuple):
    seconds: float
    regret: float
    gap_regret: float


def peer_python(package: str = "statisticalrl-learners", version: str = VERSION) -> Path:
    """The interpreter of a peer's environment, which the first call creates."""
    folder = cache_folder(f"peers/{package}-{version}")
    if folder is None:
        raise SystemExit(f"set RMLANG_CACHE to a writable folder, for {package}'s environment")
    builder = venv.EnvBuilder(with_pip=True)
    python, installed = Path(builder.ensure_directories(folder).env_exe), folder / "installed"
    if not installed.exists():
        print(f"Installing {package} in {folder}, once.", file=sys.stderr)
        builder.create(folder)
        _output(python, "-m", "pip", "install", f"{package}=={version}")
        installed.touch()
    return python


def run_peer(model: rmlang.Model, peer: Peer, steps: int, seed: int) -> PeerRun:
    """One run of an outside learner. The model's mean rewards must lie in [0, 1]."""
    arrays = model.tensors(diameters=False)
    kept = arrays["reachable"]
    moves, rewards = arrays["P"][kept][..., kept], arrays["R"][kept]
    if rewards.min() < 0 or rewards.max() > 1:
        raise ValueError("statisticalrl's learners need rewards between 0 and 1")
    script = Path(__file__).with_name("peer_script.py")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "product.npz"
        start, gaps = arrays["start"][kept], model._solution.gaps
        np.savez(path, P=moves, R=rewards, start=start, gain=model.gain, gaps=gaps)
        printed = _output(peer_python(), "-I", script, path, peer.module, steps, seed)
    return PeerRun(**json.loads(printed.splitlines()[-1]))


def measure() -> Iterator[Row]:
    river = rmlang.load("riverswim", {"N": 20}).compile()
    for peer in PEERS:
        theirs, name = run_peer(river, peer, STEPS, seed=0).seconds, peer.counterpart
        for rewards in ("known", "unknown"):
            results = river.learn(
                name, steps=STEPS, runs=_OUR_RUNS, jobs=1, unknown_rewards=rewards == "unknown"
            )
            ours = results.summary()["results"][name]["seconds"] / _OUR_RUNS
            work = f"`{name}`, RiverSwim 20, 1e5 steps, {rewards} rewards"
            yield faster(work, ours, f"statisticalrl's {peer.title}", theirs, peer.least_speed_up)


def _output(*arguments: object) -> str:
    command = [*map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{finished.stderr}")
    return finished.stdout
