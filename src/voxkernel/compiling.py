"""The few loops that numba compiles. Importing it takes longer than a decision, so that waits for one."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast

_FIRST_RUN = "First run: compiling for this machine. That takes some seconds, and only once."
_EVERY_RUN = "Every run is compiling for this machine. To do it once, set NUMBA_CACHE_DIR to a folder."
_log = logging.getLogger(__name__)


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with these options, without the GIL, and cached on disk wherever that can be written."""

    def decorate(function: Function) -> Function:
        @cache
        def dispatcher() -> Any:
            import numba

            try:
                kernel, notice = numba.njit(cache=True, nogil=True, **options)(function), _FIRST_RUN
            except RuntimeError:  # a read-only install, and no home
                kernel, notice = numba.njit(nogil=True, **options)(function), _EVERY_RUN
            _announce_compiling(notice)
            return kernel

        @wraps(function)
        def call(*arguments: Any) -> Any:
            return dispatcher()(*arguments)

        return cast(Function, call)

    return decorate


@cache
def _announce_compiling(notice: str) -> None:
    """Log one line when numba first has to compile. Loading from its cache says nothing."""
    from numba.core import event

    class Announcer(event.Listener):
        told = False

        def on_start(self, event: object) -> None:
            if not self.told:
                self.told = True
                _log.warning(notice)

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Announcer())
