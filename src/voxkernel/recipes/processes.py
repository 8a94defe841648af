"""Helper processes. Short recordings mean many small numpy calls, and threads then queue for the GIL."""

import pickle
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

from voxkernel.recipes.batches import dumps, load_function, run_batch

Work = Callable[[Sequence[Any]], list[Any]]
_function: Any = None  # in a helper: what the current map applies


@dataclass(eq=False)
class Helpers:
    """They start when first needed, which takes each about a second."""

    count: int
    _executors: list[Any] = field(default_factory=list)

    def share(self, function: Callable[[Any], Any]) -> Work:
        """Maps a batch here or in a helper, whichever is free. Call it from `count + 1` threads."""
        import loky

        self._executors = self._executors or [
            loky.ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
            for _ in range(self.count)
        ]

        def here(items: Sequence[Any]) -> list[Any]:
            return [function(item) for item in items]

        free: SimpleQueue[Work] = SimpleQueue()
        free.put(here)
        shipped = dumps(function)
        for executor in self._executors:
            free.put(partial(_remotely, executor, executor.submit(_receive, shipped), here))

        def work(items: Sequence[Any]) -> list[Any]:
            hand = free.get()
            try:
                return hand(items)
            finally:
                free.put(hand)

        return work

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(kill_workers=True)


def _remotely(executor: Any, received: Any, meanwhile: Work, items: Sequence[Any]) -> list[Any]:
    if not received.done():
        return meanwhile(items)
    received.result()
    return list(pickle.loads(executor.submit(_apply, dumps(items)).result()))


def _receive(data: bytes) -> None:
    global _function
    _function = load_function(data)


def _apply(items: bytes) -> bytes:
    return run_batch(_function, items)
