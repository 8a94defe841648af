"""The observation of methods that need frames, not sums."""

from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames
from voxkernel.models.ubm import thinned

MAX_FRAMES = 30_000  # five minutes of speech


@stored("frame-sample")
@dataclass(frozen=True, eq=False)
class FrameSample:
    """Frames spread evenly over all that was added, however long."""

    frames: Frames
    count: int  # of the frames that they stand for

    @classmethod
    def of(cls, frames: Frames) -> "FrameSample":
        return cls(thinned(frames, MAX_FRAMES), len(frames))

    def __add__(self, other: "FrameSample") -> "FrameSample":
        count = self.count + other.count
        shares = [thinned(one.frames, max(1, MAX_FRAMES * one.count // count)) for one in (self, other)]
        return FrameSample(np.concatenate(shares), count)
