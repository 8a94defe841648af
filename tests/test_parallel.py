import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from voxkernel.embedders.projection import NapSettings
from voxkernel.errors import NoSpeech
from voxkernel.parallel.pool import one_blas_thread, workers
from voxkernel.training.runner import open_runner


def slowly(number):
    time.sleep(0.001 * (number % 3))
    if number < 0:
        raise NoSpeech("as it was raised")
    return number, threading.get_ident()


def test_results_come_back_in_order_from_every_thread_and_so_do_errors():
    with workers(2) as spread:
        numbers, threads = zip(*spread(slowly, range(100)), strict=True)
        assert (numbers, len(set(threads))) == (tuple(range(100)), 2)
        with pytest.raises(NoSpeech, match="as it was raised"):
            list(spread(slowly, [0] * 50 + [-1]))


def test_a_call_holds_blas_to_one_thread_and_overlapping_calls_restore_it():
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    @one_blas_thread
    def call(number):
        slowly(number)
        return counts()

    with threadpool_limits(2):
        before = counts()
        assert call(0) == {1}
        assert counts() == before != {1}
    before = counts()
    with ThreadPoolExecutor(4) as pool:
        assert {1} in list(pool.map(call, range(12)))
    assert counts() == before


def test_a_large_projection_is_the_same_on_any_number_of_cores(rng, tmp_path):
    vectors, directions = rng.normal(size=(1000, 1500)).astype(np.float32), []
    for jobs in 1, 2:
        with open_runner(jobs, None, tmp_path, False):
            directions.append(NapSettings(rank=20).train(vectors, np.arange(1000) // 10).directions)
    np.testing.assert_array_equal(*directions)
