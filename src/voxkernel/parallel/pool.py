"""A `map` on this machine's cores, and keeping BLAS from competing with it for them."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from voxkernel.arrays import Map
from voxkernel.errors import BadRequest

AHEAD = 4  # tasks queued for each worker, which bounds the results held in memory


@contextmanager
def workers(
    jobs: int | None = None, scheduler: str | None = None, shared: Path | None = None
) -> Iterator[Map]:
    """A map on `jobs` threads, by default one for each core. Decoding, BLAS and networks release the GIL.

    With a `scheduler`, the map runs on its workers instead, which must see the folder `shared`.
    """
    if jobs is not None and jobs < 1:
        raise BadRequest(f"jobs must be at least 1, not {jobs}.")
    if scheduler:
        from voxkernel.parallel.cluster import cluster

    with (
        one_blas_thread,
        cluster(scheduler, shared) if scheduler else _threads(jobs or count_cores()) as spread,
    ):
        yield spread


def count_cores() -> int:
    """Those that this process may use."""
    return os.process_cpu_count() or 1


def in_order(futures: Iterable[Any], workers: int) -> Iterator[Any]:
    """The results of futures that are submitted only as they are drawn."""
    queued: deque[Any] = deque()
    for future in futures:
        queued.append(future)
        if len(queued) > AHEAD * workers:
            yield queued.popleft().result()
    while queued:
        yield queued.popleft().result()


@contextmanager
def _threads(count: int) -> Iterator[Map]:
    pool = ThreadPoolExecutor(count)

    def pooled(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return in_order((pool.submit(function, item) for item in items), count)

    try:
        yield pooled if count > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)


class _OneBlasThread(ContextDecorator, threading.local):
    """Holds every loaded BLAS to one thread during a call, and then restores it.

    Our products are small, so more threads only spin; and their sums would round by the number of cores.
    The limit is the whole process's, and only the thread that set it can lift it, so the first call owns it.
    """

    _first = threading.RLock()

    def __init__(self) -> None:
        self._calls: list[ExitStack] = []  # of this thread

    def __enter__(self) -> None:
        self._calls.append(undo := ExitStack())
        if self._first.acquire(blocking=False):
            undo.callback(self._first.release)
            undo.enter_context(_libraries(len(sys.modules)).limit(limits=1))

    def __exit__(self, *_: object) -> None:
        self._calls.pop().close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, so it is repeated only when more `modules` have been imported."""
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()
