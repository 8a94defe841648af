"""Progress bars on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from voxkernel.arrays import Map

_QUIET_SECONDS = 15  # between lines when standard error is a log, not a terminal


def with_progress(map: Map, label: str) -> Map:
    """`map`, showing how far it has come."""

    def shown(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        items, console = list(items), Console(stderr=True)
        results = map(function, items)
        if console.is_terminal:
            columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
            with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
                yield from bar.track(results, len(items), description=escape(label))
            return
        said = time.monotonic()
        for done, result in enumerate(results, 1):
            yield result
            if time.monotonic() - said > _QUIET_SECONDS:
                console.print(f"{label}: {done}/{len(items)}", markup=False)
                said = time.monotonic()

    return shown
