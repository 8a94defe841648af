"""The `map` that spreads work over this machine's cores, or over a cluster."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from voxkernel.arrays import Map
from voxkernel.errors import BadRequest
from voxkernel.recipes.batches import AHEAD, batched, in_order
from voxkernel.recipes.cluster import cluster
from voxkernel.recipes.processes import Helpers

LONG_SECONDS = 2.0  # of work still to do, for which other processes are worth starting
_SECONDS_FOR_A_HELPER = 2.0
_MOST_HELPERS = 15  # of about 300 MB each; a larger machine is better served by a scheduler
_BATCH_SECONDS = 0.25


@contextmanager
def workers(
    jobs: int | None = None, scheduler: str | None = None, shared: Path | None = None
) -> Iterator[Map]:
    """A map on `jobs` cores, by default all. It starts on threads, and hands long work to processes.

    With a `scheduler`, the map runs on its workers instead, which must see the folder `shared`.
    Meanwhile each BLAS that is loaded has one thread: with more, sums would round by the number of cores.
    """
    if jobs is not None and jobs < 1:
        raise BadRequest(f"jobs must be at least 1, not {jobs}.")
    with threadpool_limits(1), cluster(scheduler, shared) if scheduler else _local(jobs) as spread:
        yield spread


@contextmanager
def _local(jobs: int | None) -> Iterator[Map]:
    if jobs is None:
        from loky import cpu_count  # which heeds a container's quota

        jobs = int(cpu_count())
    threads, pool, helpers = jobs, ThreadPoolExecutor(jobs), Helpers()

    def pooled(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        pace = _Pace(list(items), threads)
        yield from in_order((pool.submit(function, item) for item in pace.until_long()), threads)
        if pace.rest:
            worth = math.ceil(len(pace.rest) / pace.items_a_second / _SECONDS_FOR_A_HELPER)
            work = helpers.share(function, helpers=min(worth, threads - 1, _MOST_HELPERS), threads=threads)
            size = math.ceil(_BATCH_SECONDS * pace.items_a_second / threads)
            tasks = (pool.submit(work, batch) for batch in batched(pace.rest, size))
            yield from chain.from_iterable(in_order(tasks, threads))

    with closing(helpers):
        try:
            yield pooled if threads > 1 else map
        finally:
            pool.shutdown(cancel_futures=True)


class _Pace:
    """Tells from how fast the first items are drawn whether the rest will take long."""

    def __init__(self, items: Sequence[Any], threads: int) -> None:
        self._items, self._queue = items, AHEAD * threads
        self.rest: Sequence[Any] = ()
        self.items_a_second = math.inf

    def until_long(self) -> Iterator[Any]:
        """The clock starts late, so that loading and compiling are not taken for the pace."""
        first, last = 2 * self._queue, 4 * self._queue
        yield from self._items[:first]
        started = time.monotonic()
        yield from self._items[first:last]
        self.items_a_second = (last - first) / max(time.monotonic() - started, 1e-9)
        if len(self._items) - last > LONG_SECONDS * self.items_a_second:
            self.rest = self._items[last:]
        else:
            yield from self._items[last:]
