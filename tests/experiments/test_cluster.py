"""A real Dask cluster of worker processes, on 127.0.0.1 and with no dashboard."""

import logging
import socket
import sys
import threading
import time

import distributed
import pytest

import rmlang as api
from tests.experiments.support import (
    OWN_LEARNERS,
    assert_same_runs,
    learn_json,
    regrets,
    rmlang,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("no_plots")

# The fourth run to begin takes its worker down with it.
SABOTEUR = """
import os
from saboteur_habits import choose

class Saboteur:
    def __init__(self, problem, rng):
        self.rng = rng
        if os.path.exists(LOG):
            with open(LOG, "a") as log:
                log.write(f"{os.getpid()}\\n")
            if len(open(LOG).readlines()) >= 4 and not os.path.exists(LOG + ".died"):
                open(LOG + ".died", "w").close()
                os._exit(1)

    def act(self, machine_state, observation):
        return choose(self.rng)

    def observe(self, step):
        pass
"""


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves its health pages even so, by default on every interface.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as connection:
        yield connection


def test_a_cluster_gives_the_same_runs_as_threads(client, tmp_path):
    options = ("riverswim", "--sweep", "N=3,5", "--algo", "b", "--steps", "900", "--runs", "35")
    learn_json(*options, "--scheduler", client.scheduler.address, "-o", tmp_path / "far")
    learn_json(*options, "-o", tmp_path / "near")
    assert (tmp_path / "far/curves.csv").read_bytes() == (tmp_path / "near/curves.csv").read_bytes()


def test_a_cluster_keeps_the_same_policies_for_several_models(client, tmp_path):
    models = [api.load("riverswim", {"N": size}) for size in (3, 5)]
    options = {"algorithms": ["b", "random"], "steps": 300, "runs": 35, "evaluate": True}
    api.learn(models, **options, client=client, output=tmp_path / "far")
    assert_same_runs(api.Results.load(tmp_path / "far"), api.learn(models, **options))


def test_a_worker_that_is_lost_midway_changes_nothing(client, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    log = tmp_path / "log"
    (tmp_path / "saboteur.py").write_text(f"LOG = {str(log)!r}\n{SABOTEUR}")
    (tmp_path / "saboteur_habits.py").write_text("def choose(rng): return int(rng.random() < 0.7)")
    algorithms = ["l1", f"{tmp_path}/saboteur.py:Saboteur"]
    calm = api.learn("riverswim", algorithms, steps=500, runs=8)
    log.touch()
    stormy = api.learn("riverswim", algorithms, steps=500, runs=8, client=client)
    assert (tmp_path / "log.died").exists()
    assert len(log.read_text().split()) > 8
    assert regrets(stormy.summary()) == regrets(calm.summary())


def test_own_sets_and_compiled_classes_travel_with_their_options(client, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    text = OWN_LEARNERS.replace("        import own_habits\n", "")
    (tmp_path / "far_own.py").write_text(f"import far_habits as own_habits{text}")
    (tmp_path / "far_habits.py").write_text("LEAN = 0.1")
    algorithms = [f"{tmp_path}/far_own.py:{name}" for name in ("narrow", "Coin")]
    options = {"steps": 500, "runs": 3, "sweep": {"narrow.scale": [1, 2], "Coin.bias": [0.2, 0.7]}}
    near, far = (api.learn("riverswim", algorithms, client=c, **options) for c in (None, client))
    assert far.to_table()["gap_regret"].tolist() == near.to_table()["gap_regret"].tolist()


def test_a_python_learner_runs_alone_on_a_worker_with_several_threads(client):
    class Lonely:
        def __init__(self, problem, rng):
            sys.lonely_learner = self

        def act(self, machine_state, observation):
            time.sleep(0.02)
            assert sys.lonely_learner is self
            return 0

        def observe(self, step):
            pass

    results = api.learn("riverswim", Lonely, steps=3, runs=12, client=client)
    assert len(regrets(results.summary())["Lonely"]) == 12


def test_an_exception_on_a_worker_is_raised_here(client):
    class Faulty:
        def __init__(self, *_):
            raise ZeroDivisionError("mine")

        act = observe = __init__

    with pytest.raises(ZeroDivisionError, match="mine") as raised:
        api.learn("riverswim", Faulty, steps=5, runs=1, client=client)
    assert str(raised.traceback[-1].path) == __file__


def test_a_learner_that_cannot_travel_is_explained(client):
    class Rooted:
        lock = threading.Lock()
        __init__ = act = observe = lambda *_: 0

    with pytest.raises(api.RmlangError, match="cannot be sent to a worker"):
        api.learn("riverswim", Rooted, steps=5, runs=1, client=client)


def test_an_interruption_frees_the_workers(client):
    def busy():
        return any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

    def interrupt(done, total):
        if busy():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.learn("riverswim", steps=1e14, runs=3, client=client, progress=interrupt)
    wait_until(lambda: not busy(), seconds=60)


def test_a_worker_of_another_release_is_refused(client, monkeypatch):
    monkeypatch.setattr("rmlang.experiments.cluster.__version__", "0.0.1")
    with pytest.raises(api.RmlangError, match=r"this is 0\.0\.1"):
        api.learn("riverswim", steps=5, runs=1, client=client)


def test_an_address_where_nothing_listens(monkeypatch):
    monkeypatch.setattr("rmlang.experiments.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        result = rmlang("learn", "riverswim", "--scheduler", address)
    assert (result.exit_code, result.stderr) == (
        1,
        f"error: no Dask scheduler answers at {address}\n",
    )
