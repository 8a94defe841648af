"""What the rest of the package knows about audio: where it is, and its samples."""

import os
from dataclasses import dataclass
from typing import Any, BinaryIO

from numpy.typing import NDArray

from voxkernel.arrays import Samples


@dataclass(frozen=True, eq=False)
class Recording:
    """One talker's samples."""

    samples: Samples
    rate: int
    source: str = "audio"  # what errors call it
    other_side: Samples | None = None  # the call's other channel: the echo reference
    condition: str | None = None  # as the list gave it, in lower case: "phone", "interview", ...
    sex: str | None = None  # "f" or "m"

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


# A path, a file's bytes, an open binary file, or (array, rate).
type Source = str | os.PathLike[str] | bytes | BinaryIO | tuple[NDArray[Any], int]


@dataclass(frozen=True)
class Clip:
    """Audio not yet read: a source, which part of it to take, and what is known about it."""

    source: Source
    channel: int | None = None  # from 1, which is side A of a call
    start: float | None = None  # seconds
    end: float | None = None
    condition: str | None = None
    sex: str | None = None
    name: str | None = None  # what errors call it, if not its path
    format: str | None = None  # of audio with no header: "pcm", "ulaw", "alaw", ...
    rate: int | None = None  # of audio with no header; given alone, it means "pcm"


type Audio = Source | Clip | Recording
