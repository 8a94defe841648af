"""Faults found in lists, gathered so that one error reports them all."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Self

from voxkernel.errors import BadList

MAX_SHOWN = 100  # for each file
MAX_QUOTED = 200
_MAX_WARNED = 5
log = logging.getLogger(__name__)


def quote(text: str) -> str:
    """A user's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "...")


def warn_of_case(names: Iterable[str], what: str, path: str | os.PathLike[str]) -> None:
    """`Ann` is not `ann`, but is more often a slip than somebody else."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(name)
    if alike := [" and ".join(map(quote, same)) for same in spellings.values() if len(same) > 1]:
        more = f" (and {len(alike) - _MAX_WARNED:,} more)" * (len(alike) > _MAX_WARNED)
        log.warning(
            "Warning: %s: the %ss %s%s differ only in case or form, and are kept apart. "
            "If they are one, spell them alike.",
            *(os.fspath(path), what, "; ".join(alike[:_MAX_WARNED]), more),
        )


class Faults:
    """A block that raises one BadList, as it ends, for all the faults added inside it."""

    def __init__(self) -> None:
        self._shown: dict[str, list[tuple[int, str]]] = {}
        self._counts: Counter[str] = Counter()

    def add(self, path: str | os.PathLike[str], line: int, problem: str) -> None:
        """Note a problem and its remedy; line 0 is the file as a whole."""
        name = os.fspath(path)
        self._counts[name] += 1
        if self._counts[name] <= MAX_SHOWN:
            self._shown.setdefault(name, []).append((line, problem))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._counts and error is None:
            raise BadList(self._report())
        if self._counts and isinstance(error, BadList):
            raise BadList(f"{self._report()}\n{error}") from None

    def _report(self) -> str:
        total = self._counts.total()
        report = [f"{total:,} faults to mend:"] if total > 1 else []
        for name, shown in self._shown.items():
            for line, problem in sorted(shown):
                report.append(f"{name}, line {line}: {problem}" if line else f"{name}: {problem}")
            if self._counts[name] > MAX_SHOWN:
                report.append(f"{name}: and {self._counts[name] - MAX_SHOWN:,} more.")
        return "\n".join(report)
