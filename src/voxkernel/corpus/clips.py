"""From a row of a list to the utterance that it names."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import (
    SEXES,
    SIDES,
    UNSTATED,
    composed,
    is_audio_name,
    number,
    seconds,
    split_side,
)
from voxkernel.corpus.faults import Faults, quote


@dataclass(frozen=True)
class Utterance:
    id: str  # what a trial list calls it: the corpus's own id, or else its path within the corpus
    clip: Clip
    speaker: str
    session: str | None = None
    corpus: str | None = None  # which one it came from, in a list that joins several


IMPLIED_SUFFIXES = ("", ".sph", ".wav", ".flac")  # NIST's lists leave the suffix out


class Files:
    """Finds files by names written with either kind of slash, and in any Unicode form."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, folder: Path, name: str) -> Path | None:
        name = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111 (Path's raises for unknown users)
        paths = [folder / (name + end) for end in (("",) if is_audio_name(name) else IMPLIED_SUFFIXES)]
        return next(filter(os.path.isfile, chain(paths, map(self._as_on_disk, paths))), None)

    def _as_on_disk(self, path: Path) -> Path:
        found = Path()
        for part in path.parts:
            spelt = part if os.path.lexists(found / part) else self._listing(found).get(part)
            if spelt is None:
                return path
            found /= spelt
        return found

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            self._listings[folder] = {}
            with suppress(OSError):
                self._listings[folder] = {composed(entry.name): entry.name for entry in folder.iterdir()}
        return self._listings[folder]


def unambiguous[T](named: list[tuple[str, T]]) -> dict[str, T]:
    """Items by name, less the names that different items share."""
    items = dict(named)
    shared = {name for name, item in named if items[name] != item}
    return {name: item for name, item in items.items() if name not in shared}


@dataclass(frozen=True)
class ClipFinder:
    """Turns one list's rows into clips. After a fault the clip is a stand-in, never to be read."""

    path: Path  # the list
    faults: Faults
    root: str | os.PathLike[str] | None = None  # where relative paths start, if not beside the list
    utterances: Mapping[str, Clip] = field(default_factory=dict)  # ids that the list may use for paths
    files: Files = field(default_factory=Files)

    def clip(self, line: int, name: str, cells: Mapping[str, str]) -> Clip:
        """The audio called `name`, with what the row's cells say about it."""
        stated = {column: cell for column, cell in cells.items() if cell.lower() not in UNSTATED}
        clip = self._find(line, name)
        start, end = (self._time(line, column, stated.get(column)) for column in ("start", "end"))
        if end is not None and end <= (start or 0):
            self.faults.add(self.path, line, f"ends at {end:g} s, not after its start. Correct the times.")
        return replace(
            clip,
            channel=self._channel(line, stated.get("channel")) or clip.channel,
            start=clip.start if start is None else start,
            end=clip.end if end is None else end,
            condition=stated.get("condition", "").lower() or clip.condition,
            sex=self.sex(line, stated.get("sex")) or clip.sex,
        )

    def sex(self, line: int, cell: str | None) -> str | None:
        if cell is not None and cell.lower() not in (*SEXES, *UNSTATED, "u", "x", "o", "other"):
            self.faults.add(self.path, line, f"the sex is {quote(cell)}. Write f or m, or leave it empty.")
        return SEXES.get((cell or "").lower())

    def _find(self, line: int, name: str) -> Clip:
        folder = Path(self.path.parent if self.root is None else self.root).absolute()
        for stem, channel in dict.fromkeys([(name, None), split_side(name)]):
            if clip := self.utterances.get(stem.replace("\\", "/")):
                return replace(clip, channel=channel or clip.channel)
            if path := self.files.find(folder, stem) or self._segments.get(stem.removesuffix(".sph")):
                return Clip(path, channel)
        wanted = "no utterance has this id, and there is no such file" if self.utterances else "no such file"
        self.faults.add(self.path, line, f"{quote(name)}: {wanted} in {folder}. Correct it, or remove it.")
        return Clip(name)

    @cached_property
    def _segments(self) -> dict[str, Path]:
        """NIST's keys name a SPHERE file without its folder, so it is looked for anywhere under `root`."""
        paths = [] if self.root is None else Path(self.root).absolute().rglob("*.sph")
        return unambiguous([(path.stem, path) for path in paths])

    def _channel(self, line: int, cell: str | None) -> int | None:
        if cell is None:
            return None
        channel = {**SIDES, "l": 1, "left": 1, "r": 2, "right": 2}.get(cell.lower()) or number(cell)
        if channel >= 1 and channel % 1 == 0:
            return int(channel)
        self.faults.add(self.path, line, f"the channel is {quote(cell)}. Count from 1, or write A or B.")
        return None

    def _time(self, line: int, column: str, cell: str | None) -> float | None:
        if cell is None:
            return None
        if 0 <= (time := seconds(cell)) < math.inf:
            return time
        self.faults.add(self.path, line, f"the {column} is {quote(cell)}. Give seconds, such as 12.5.")
        return None
