"""From a row of a list to the utterance that it names."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from voxkernel.audio.decode import stored_layout
from voxkernel.audio.recording import Clip
from voxkernel.audio.sound import MAX_HOURS
from voxkernel.corpus.cells import (
    OTHER_SEXES,
    SEXES,
    SIDES,
    UNSTATED,
    count,
    number,
    seconds,
    split_side,
    without_suffix,
)
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.files import Files
from voxkernel.errors import VoxkernelError


@dataclass(frozen=True)
class Utterance:
    id: str  # what a trial list calls it: the corpus's own id, or else its path within the corpus
    clip: Clip
    speaker: str
    session: str | None = None
    corpus: str | None = None  # which one it came from, in a list that joins several


def unambiguous[K, T](named: list[tuple[K, T]]) -> dict[K, T]:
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
    _rates: dict[object, float] = field(default_factory=dict, init=False)  # by file

    def clip(self, line: int, name: str, cells: Mapping[str, str]) -> Clip:
        """The audio called `name`, with what the row's cells say about it."""
        stated = {column: cell for column, cell in cells.items() if cell.lower() not in UNSTATED}
        clip = self._find(line, name)
        start, end = (self._time(line, column, stated.get(column)) for column in ("start", "end"))
        if start and (end or start) > MAX_HOURS * 3600:
            self.faults.add(
                self.path,
                line,
                f"reaches past {MAX_HOURS} hours. Give seconds, or the columns start_sample and end_sample.",
            )
        if stated.keys() & {"start_sample", "end_sample"}:
            start, end = self._from_samples(line, clip, stated)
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
        if cell is not None and cell.lower() not in (*SEXES, *OTHER_SEXES, *UNSTATED):
            self.faults.add(self.path, line, f"the sex is {quote(cell)}. Write f or m, or leave it empty.")
        return SEXES.get((cell or "").lower())

    def knows(self, name: str) -> bool:
        return name in self.utterances or bool(self._files.find(name))

    @cached_property
    def _files(self) -> Files:
        return Files(self.path, self.root)

    def _find(self, line: int, name: str) -> Clip:
        wanted = "no utterance has this id, and there is no such file" if self.utterances else "no such file"
        problem = f"{wanted} in {self._files.folder}. Correct it, or remove it."
        whole, (bare, side) = name.replace("\\", "/"), split_side(name.replace("\\", "/"))
        for stem, channel in dict.fromkeys([(whole, None), (bare, side)]):
            paths = [] if stem in self.utterances else self._files.find(stem)
            if len(paths) == 1:
                return Clip(paths[0], channel)
            if clip := self.utterances.get(stem) or self.utterances.get(without_suffix(stem)):
                return replace(clip, channel=channel or clip.channel)
            if paths:
                problem = f"could be {' or '.join(map(str, sorted(paths)[:2]))}. Give the path of one."
        self.faults.add(self.path, line, f"{quote(name)}: {problem}")
        return Clip(name)

    def _from_samples(
        self, line: int, clip: Clip, cells: Mapping[str, str]
    ) -> tuple[float | None, float | None]:
        """Seconds. As in SpeechBrain, a stop that equals the start means the end of the file."""
        first, last = count(cells.get("start_sample", "0")), count(cells.get("end_sample", "-1"))
        if not (first >= 0 and last >= -1):
            self.faults.add(self.path, line, "the start or the stop is no count of samples. Correct it.")
            return None, None
        if clip.source not in self._rates:
            try:
                self._rates[clip.source] = stored_layout(clip)[0]
            except VoxkernelError:  # for whoever reads the audio to report
                return None, None
        rate = self._rates[clip.source]
        return first / rate, None if last in (first, -1) else last / rate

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
