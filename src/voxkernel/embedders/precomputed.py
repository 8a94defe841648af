"""Vectors that another toolkit made. They pass for speech that has been embedded already."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import Embedder, TrainingFrames
from voxkernel.errors import InvalidSamples, MissingSystem
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality

# Nothing is known of the audio. With a second for each vector, calibration sees how many a model has.
_QUALITY = Quality(seconds=1.0, narrowband=False, snr_db=30.0)


@stored("precomputed-embedder")
@dataclass(frozen=True)
class Precomputed:
    """Holds the place of a network that the model does not have."""

    dimensions: int

    def train(self, data: TrainingFrames) -> Precomputed:
        return self

    def embed(self, frames: Frames) -> Vector:
        raise MissingSystem(
            "This model was trained on precomputed vectors, so it cannot hear audio. "
            "Use it with `score --vectors`, or use another model."
        )


@dataclass(frozen=True, eq=False)
class GivenVector:
    """One recording's features, when its vector is all that there is."""

    key: str
    values: Vector
    sex: str | None

    def __post_init__(self) -> None:
        if not (np.isfinite(self.values).all() and self.values.any()):
            raise InvalidSamples(f"{self.key}: its vector is all zeros, or not finite. Extract it again.")

    @property
    def quality(self) -> Quality:
        return _QUALITY

    @property
    def keys(self) -> Mapping[FrontEnd, str]:
        return {FrontEnd(): self.key}

    def frames(self, frontend: FrontEnd) -> Frames:
        return self.values[None]

    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector:
        return self.values
