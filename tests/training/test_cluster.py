"""A real Dask scheduler with two worker processes, on loopback."""

import os
import signal
import socket
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import voxkernel
from voxkernel.cli.app import main
from voxkernel.errors import BadRequest
from voxkernel.parallel import cluster
from voxkernel.parallel.pool import workers
from voxkernel.training import runner


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local.scheduler_address


def test_results_come_in_order_from_every_worker(scheduler):
    def slowly(number):
        time.sleep(0.02)
        return number, os.getpid()

    with workers(scheduler=scheduler) as spread:
        numbers, processes = zip(*spread(slowly, range(100)), strict=True)
    assert numbers == tuple(range(100))
    assert len(set(processes) - {os.getpid()}) == 2


def test_a_model_is_the_local_one_even_if_a_worker_is_killed(scheduler, tiny, corpus, tmp_path, monkeypatch):
    tiny["copies"], killed, preparer = [{"channel": "room"}], tmp_path / "killed", runner.ExampleMaker
    verifier = tiny["parts"]["only"]["verifier"]
    verifier["embedder"] = {"kind": "supervector", "ubm": {"components": 8}}
    local = voxkernel.train(tiny, corpus, cache=tmp_path / "local")

    def dying_once(*settings):
        def prepare(order):
            if order[0].speaker.startswith("john") and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return preparer(*settings)(order)

        return prepare

    monkeypatch.setattr(runner, "ExampleMaker", dying_once)
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    remote = voxkernel.train(tiny, os.path.relpath(corpus), cache="remote", scheduler=scheduler)
    assert killed.exists()
    assert remote.to_bytes() == local.to_bytes()


@pytest.mark.parametrize("adapt", ["none", "supervised"])
def test_scores_are_the_local_ones(scheduler, lists, adapt):
    local, remote = (voxkernel.score(*lists, adapt=adapt, scheduler=where) for where in (None, scheduler))
    np.testing.assert_allclose(remote.scores, local.scores, atol=2e-6)


def test_features_are_the_local_ones(scheduler, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(corpus)
    command = ["features", "john100", "cori80/1.wav", "--kind", "plp", "-o"]
    assert main([*command, str(tmp_path / "local.ark")]) == 0
    assert main([*command, str(tmp_path / "remote.ark"), "--scheduler", scheduler]) == 0
    assert (tmp_path / "remote.ark").read_bytes() == (tmp_path / "local.ark").read_bytes()


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs a path that only this process has")
def test_a_cache_that_the_workers_cannot_see_is_refused(scheduler, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    only_ours = Path(f"/proc/self/fd/{folder}")
    with pytest.raises(BadRequest, match="cannot see the cache"), workers(None, scheduler, only_ours):
        pass
    os.close(folder)


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(BadRequest, match="no Dask scheduler"), workers(scheduler=address):
            pass
