import os
import time

import pytest

import voxkernel
from voxkernel.errors import NoSpeech
from voxkernel.recipes import workers as module
from voxkernel.recipes.workers import workers


@pytest.fixture
def always_long(monkeypatch):
    monkeypatch.setattr(module, "LONG_SECONDS", 0)


def test_short_work_stays_in_this_process():
    with workers(2) as spread:
        assert list(spread(lambda n: (n, os.getpid()), range(100))) == [(n, os.getpid()) for n in range(100)]


def test_long_work_is_shared_and_comes_back_in_order(always_long):
    def slowly(number):
        time.sleep(0.002)
        if number == -1:
            raise NoSpeech("as it was raised")
        return number, os.getpid()

    with workers(2) as spread:
        for _ in range(60):  # until the helper has started
            numbers, processes = zip(*spread(slowly, range(500)), strict=True)
            if len(set(processes)) > 1:
                break
        with pytest.raises(NoSpeech, match="as it was raised"):
            list(spread(slowly, [0] * 40 + [-1] * 400))
    assert numbers == tuple(range(500))
    assert len(set(processes)) == 2


def test_processes_train_the_model_that_one_core_does(always_long, tiny, corpus, tmp_path):
    tiny["copies"] = [{"channel": "room"}]
    alone, shared = (voxkernel.train(tiny, corpus, jobs=n, cache=tmp_path / str(n)) for n in (1, 2))
    assert shared.to_bytes() == alone.to_bytes()
