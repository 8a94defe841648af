"""The `map` that spreads work over this machine's cores, or over a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from voxkernel.arrays import Map
from voxkernel.errors import BadRequest
from voxkernel.recipes.cluster import cluster

_AHEAD = 8  # items queued for each worker, which bounds the results held in memory


@contextmanager
def workers(
    jobs: int | None = None, scheduler: str | None = None, shared: Path | None = None
) -> Iterator[Map]:
    """A map on `jobs` threads, by default one for each core. The heavy work releases the GIL.

    BLAS has one thread while the map runs, and all `jobs` between maps. With a `scheduler`, the map
    runs on its workers instead, which must see the folder `shared`.
    """
    if jobs is not None and jobs < 1:
        raise BadRequest(f"jobs must be at least 1, not {jobs}.")
    if scheduler:
        with cluster(scheduler, shared) as remote:
            yield remote
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads, blas = jobs or cores, ThreadpoolController()
    pool = ThreadPoolExecutor(threads)

    def pooled(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        queued: deque[Future[Any]] = deque()
        with blas.limit(limits=1):
            for item in items:
                queued.append(pool.submit(function, item))
                if len(queued) > _AHEAD * threads:
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()

    try:
        with blas.limit(limits=1 if threads == 1 else None):
            yield pooled if threads > 1 else map
    finally:
        pool.shutdown(cancel_futures=True)
