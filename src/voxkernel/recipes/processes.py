"""Helper processes. Short recordings mean many small numpy calls, and threads then queue for the GIL.

Helpers only add speed. What one cannot take or fails at is done in this process, and fails here if it must.
"""

import logging
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from voxkernel.recipes.batches import dumps, load_function, run_batch

Work = Callable[[Sequence[Any]], list[Any]]
_function: Any = None  # in a helper: what the current map applies
_log = logging.getLogger(__name__)


class Helpers:
    """They start when first needed, which takes each about a second."""

    def __init__(self) -> None:
        self._executors: list[Any] = []

    def share(self, function: Callable[[Any], Any], *, helpers: int, threads: int) -> Work:
        """What maps a batch in a helper or else here, for `threads` threads to call."""
        hands = [_Hand(function) for _ in range(threads)]
        try:
            shipped = dumps(function)
            self._executors += [_start() for _ in range(helpers - len(self._executors))]
            for hand, executor in zip(hands, self._executors, strict=False):
                hand.executor, hand.ready = executor, executor.submit(_receive, shipped)
        except Exception as error:  # such as a plug-in that cannot be pickled
            _log.info("Going on with fewer processes: %r", error)
        free: SimpleQueue[_Hand] = SimpleQueue()
        for hand in hands:
            free.put(hand)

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


class _Hand:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self.executor: Any = None
        self.ready: Any = None  # done once the helper has the function

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        if self.ready and self.ready.done():
            try:
                self.ready.result()
                return list(pickle.loads(self.executor.submit(_apply, dumps(items)).result()))
            except Exception as error:
                _log.info("Going on with one process fewer: %r", error)
                self.ready = None
        return [self._function(item) for item in items]


def _start() -> Any:
    import loky

    # loky would take a model that is loaded later for a leak, and replace the process.
    environment = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(10**15)}
    return loky.ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=environment)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _receive(data: bytes) -> None:
    global _function
    _function = load_function(data)


def _apply(items: bytes) -> bytes:
    return run_batch(_function, items)
