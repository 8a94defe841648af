"""Say why the very first run is slow."""

import logging
from functools import cache

from numba.core import event

_log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    told = False

    def on_start(self, event: object) -> None:
        if not self.told:
            self.told = True
            _log.warning("First run: compiling for this machine. That takes some seconds, and only once.")

    def on_end(self, event: object) -> None:
        pass


@cache
def announce_compiling() -> None:
    """From now on, log one line if numba has to compile. Loading from its cache says nothing."""
    event.register("numba:compile", _Announcer())
