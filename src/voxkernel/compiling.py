"""The few loops that numba compiles. Importing it takes longer than a decision, so that waits for one."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast

_log = logging.getLogger(__name__)


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, without the GIL, and cached on disk wherever that can be written."""

    def decorate(function: Function) -> Function:
        @cache
        def dispatcher() -> Any:
            import numba

            _announce_compiling()
            try:
                return numba.njit(cache=True, nogil=True, **options)(function)
            except RuntimeError:  # a read-only install, and no home
                return numba.njit(nogil=True, **options)(function)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            return dispatcher()(*arguments)

        return cast(Function, call)

    return decorate


@cache
def _announce_compiling() -> None:
    """Log one line when numba first has to compile. Loading from its cache says nothing."""
    from numba.core import event

    class Announcer(event.Listener):
        told = False

        def on_start(self, event: object) -> None:
            if not self.told:
                self.told = True
                _log.warning("First run: compiling for this machine. That takes some seconds, and only once.")

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Announcer())
