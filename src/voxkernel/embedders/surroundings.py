"""What the quietest moments of the speech sound like: mostly the noise, the room and the line.

Strangers who share those score too high in any other part. Give this one a negative weight, and
the likeness of the surroundings is taken off the likeness of the voices.
"""

import math
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.columns import check_counts, lowest_columns
from voxkernel.embedders.protocol import TrainingFrames


@stored("surroundings")
@dataclass(frozen=True, kw_only=True)
class Surroundings:
    features: tuple[int, ...]  # how many static features, deltas and double deltas
    share: float = 0.1  # of the frames

    def __post_init__(self) -> None:
        check_counts("features", self.features)
        if not self.features[0] or not 0 < self.share <= 1:
            raise ValueError("it needs static features, and a share above 0 and at most 1")

    def train(self, data: TrainingFrames) -> "Surroundings":
        return self

    def embed(self, frames: Frames) -> Vector:
        """The mean of the frames with the least energy."""
        columns = lowest_columns(frames.shape[1], self.features)
        quietest = np.argsort(frames[:, columns[0]], kind="stable")[: math.ceil(self.share * len(frames))]
        return np.asarray(frames[quietest].mean(axis=0)[columns], np.float32)
