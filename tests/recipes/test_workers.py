import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from voxkernel.embedders.projection import NapSettings
from voxkernel.errors import NoSpeech
from voxkernel.recipes import workers as module
from voxkernel.recipes.workers import workers
from voxkernel.recipes.workshop import open_workshop


def task():
    def slowly(number):
        time.sleep(0.002)
        if number < 0:
            raise NoSpeech("as it was raised")
        return number, os.getpid()

    return slowly


@pytest.fixture
def helped(monkeypatch):
    """A map whose helper has started, and that helper's process number."""
    monkeypatch.setattr(module, "LONG_SECONDS", 0)
    with workers(2) as spread:
        for _ in range(100):
            if others := {process for _, process in spread(task(), range(400))} - {os.getpid()}:
                break
        [helper] = others
        yield spread, helper


def test_short_work_stays_in_this_process():
    with workers(2) as spread:
        assert list(spread(lambda n: (n, os.getpid()), range(100))) == [(n, os.getpid()) for n in range(100)]


def test_long_work_comes_back_in_order_and_so_do_its_errors(helped):
    spread, helper = helped
    numbers, processes = zip(*spread(task(), range(1000)), strict=True)
    assert (numbers, set(processes)) == (tuple(range(1000)), {os.getpid(), helper})
    with pytest.raises(NoSpeech, match="as it was raised"):
        list(spread(task(), [0] * 500 + [-1] * 500))


def test_work_goes_on_when_a_helper_dies_or_cannot_be_sent_it(helped):
    (spread, helper), lock = helped, threading.Lock()
    assert list(spread(lambda n: lock and n, range(200))) == list(range(200))
    results = iter(spread(task(), range(2000)))
    first = [next(results) for _ in range(200)]
    os.kill(helper, signal.SIGKILL)
    assert [number for number, _ in [*first, *results]] == list(range(2000))
    assert [number for number, _ in spread(task(), range(200))] == list(range(200))


def test_a_helper_ends_with_its_parent():
    script = (
        "import os, time; from voxkernel.recipes.workers import workers\n"
        "with workers(2) as spread:\n"
        "    for pid in spread(lambda _: time.sleep(0.01) or os.getpid(), range(20_000)):\n"
        "        if pid != os.getpid(): print(pid, flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(100):
        if not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.1)
    pytest.fail("the helper is still running")


def test_a_large_projection_is_the_same_on_any_number_of_cores(rng, tmp_path):
    vectors, directions = rng.normal(size=(1000, 1500)).astype(np.float32), []
    for jobs in 1, 2:
        with open_workshop(jobs, None, tmp_path, False):
            directions.append(NapSettings(rank=20).train(vectors, np.arange(1000) // 10).directions)
    np.testing.assert_array_equal(*directions)
