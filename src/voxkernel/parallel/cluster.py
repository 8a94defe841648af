"""The `map` that spreads work over a Dask cluster. Its workers must see the same files at the same paths."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from voxkernel.arrays import Map
from voxkernel.errors import BadRequest, MissingExtra, VoxkernelError
from voxkernel.parallel.pool import AHEAD, in_order

CONNECT_SECONDS = 10
_LARGEST_BATCH = 32  # items in a task: enough to hide the scheduler's millisecond or two
_log = logging.getLogger(__name__)


@contextmanager
def cluster(address: str, shared: Path | None = None) -> Iterator[Map]:
    """A map on the workers of the scheduler at `address`. They must all see the folder `shared`."""
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise MissingExtra("--scheduler needs Dask. Run: pip install 'voxkernel[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadRequest(
            f"{address}: no Dask scheduler answers there. Give the address that `dask scheduler` printed, "
            "such as tcp://127.0.0.1:8786."
        ) from error
    # A model travels inside the graph on purpose: scattered data would be lost with its worker.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        if not client.nthreads():
            _log.warning("%s has no workers yet. Waiting for one.", address)
            client.wait_for_workers(1)
        _check_workers(client, shared)
        try:
            yield partial(_map, client)
        except distributed.KilledWorker as error:
            raise VoxkernelError(
                f"{address}: one task killed several workers in turn. Give each worker more memory."
            ) from error
        except distributed.CancelledError as error:
            raise VoxkernelError(f"{address}: the scheduler went away. Start it, and run again.") from error


def _check_workers(client: Any, shared: Path | None) -> None:
    from importlib.metadata import version

    ours = version("voxkernel")
    for worker, theirs in client.run(version, "voxkernel", on_error="return").items():
        if theirs != ours:
            raise BadRequest(f"The worker {worker} lacks voxkernel {ours}. Install that version on each one.")
    if shared:
        with tempfile.NamedTemporaryFile(dir=shared) as probe:
            blind = [worker for worker, sees in client.run(os.path.exists, probe.name).items() if not sees]
        if blind:
            raise BadRequest(
                f"The worker {blind[0]} cannot see the cache, {shared}. Set VOXKERNEL_CACHE to a folder "
                "that every machine mounts at one path."
            )


def _map(client: Any, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    items, threads = list(items), max(1, sum(client.nthreads().values()))
    size = max(1, min(_LARGEST_BATCH, len(items) // (AHEAD * threads)))
    # Bytes, or Dask would search the arguments for futures and rebuild each tuple that it meets.
    shipped = client.submit(_load_function, _dumps(function), pure=False)
    tasks = (client.submit(_run_batch, shipped, _dumps(batch), pure=False) for batch in _batched(items, size))
    for results in in_order(tasks, threads):
        yield from pickle.loads(results)


def _batched(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def _dumps(value: object) -> bytes:
    """Pickle for another of our own processes, with any local functions and classes."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _load_function(data: bytes) -> Any:
    function = pickle.loads(data)  # first, as it may load another BLAS
    threadpool_limits(1)  # for good: the other cores are at work too
    return function


def _run_batch(function: Callable[[Any], Any], items: bytes) -> bytes:
    return _dumps([function(item) for item in pickle.loads(items)])
