"""Progress bars on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from voxkernel.arrays import Map

_QUIET_SECONDS = 15  # between lines when standard error is a log, not a terminal


@contextmanager
def progress_bar(label: str, total: int, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with how much of `total` is done."""
    console, said = Console(stderr=True, quiet=not shown), time.monotonic()

    def say(done: int) -> None:
        nonlocal said
        if time.monotonic() - said > _QUIET_SECONDS:
            console.print(f"{label}: {done}/{total}", markup=False)
            said = time.monotonic()

    if not (shown and console.is_terminal):
        yield say
        return
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)


def with_progress(map: Map, label: str) -> Map:
    """`map`, showing how far it has come."""

    def shown(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        items = list(items)
        with progress_bar(label, len(items)) as reached:
            for done, result in enumerate(map(function, items), 1):
                yield result
                reached(done)

    return shown
