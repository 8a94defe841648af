"""What the maps share: results in order from a bounded queue, and work that travels as bytes."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

AHEAD = 4  # tasks queued for each worker, which bounds the results held in memory


def in_order(futures: Iterable[Any], workers: int) -> Iterator[Any]:
    """The results of futures that are submitted only as they are drawn."""
    queued: deque[Any] = deque()
    for future in futures:
        queued.append(future)
        if len(queued) > AHEAD * workers:
            yield queued.popleft().result()
    while queued:
        yield queued.popleft().result()


def batched(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def dumps(value: object) -> bytes:
    """Pickle for another of our own processes, with any local functions and classes."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def load_function(data: bytes) -> Any:
    function = pickle.loads(data)  # first, as it may load another BLAS
    threadpool_limits(1)  # for good: the other cores are at work too
    return function


def run_batch(function: Callable[[Any], Any], items: bytes) -> bytes:
    return dumps([function(item) for item in pickle.loads(items)])
