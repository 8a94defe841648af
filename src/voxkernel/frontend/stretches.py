"""A recording's speech, a second at a time: short enough to fall inside one talker's turn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from voxkernel.arrays import Frames, Vector
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Quality, Speech

MOST_STRETCHES = 48


@dataclass(frozen=True, eq=False)
class Stretch:
    """The speech frames from `start` to `stop`, counted without the pauses."""

    whole: Speech
    start: int
    stop: int

    @property
    def quality(self) -> Quality:
        return replace(self.whole.quality, seconds=(self.stop - self.start) / FRAMES_PER_SECOND)

    @property
    def sex(self) -> str | None:
        return self.whole.sex

    def frames(self, frontend: Callable[[Speech], Frames]) -> Frames:
        return self._alone.frames(frontend)

    def vector(self, frontend: Callable[[Speech], Frames], embedder: Any) -> Vector:
        """From the track of the whole recording, if the embedder gave one, so that it need not run again."""
        track = self.whole.track(frontend, getattr(embedder, "digest", ""))
        if track is None:
            return self._alone.vector(frontend, embedder)
        rows = len(track) / np.count_nonzero(self.whole.mask)
        first, last = round(self.start * rows), round(self.stop * rows)
        edge = int(last - first > 2)  # those rows hear as much of the neighbours
        return np.asarray(track[first + edge : last - edge].mean(axis=0))

    @cached_property
    def _alone(self) -> Speech:
        spoken = np.flatnonzero(self.whole.mask)
        return self.whole.cut(spoken[self.start], spoken[self.stop - 1] + 1)


def stretches_of(speech: Speech) -> list[Stretch]:
    """They cover all of the speech, so a long recording has longer ones."""
    frames = int(np.count_nonzero(speech.mask))
    count = min(max(frames // FRAMES_PER_SECOND, 1), MOST_STRETCHES)
    return [Stretch(speech, *ends) for ends in pairwise(frames * at // count for at in range(count + 1))]
