"""What an embedder is, and the frames that it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from voxkernel.arrays import Frames, Indices, Map, Vector
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import Quality

Loader = Callable[[], Frames]


@dataclass(frozen=True, eq=False)
class TrainingFrames:
    """A corpus as one front end sees it. Frames are loaded when needed, so it may exceed memory."""

    loaders: Sequence[Loader]  # one for each utterance or augmented copy
    speakers: Indices  # (utterances,), counted from 0
    rng: np.random.Generator
    map: Map = map

    def each[R](self, function: Callable[[Frames], R]) -> Iterable[R]:
        """`function` of every utterance's frames, in order."""
        return self.map(partial(_load_and_apply, function), self.loaders)


def _load_and_apply[R](function: Callable[[Frames], R], load: Loader) -> R:
    return function(load())


class Embedder(Protocol):
    """A trained map from an utterance to a vector: a frozen dataclass marked `@stored`."""

    def embed(self, frames: Frames) -> Vector: ...


class EmbedderSettings(Protocol):
    """A recipe's `embedder` table: a frozen dataclass whose `@stored` tag is the table's `kind`."""

    def train(self, data: TrainingFrames) -> Embedder: ...


class Features(Protocol):
    """A stretch of speech as verifiers see it, fresh from audio or from the training cache."""

    @property
    def quality(self) -> Quality: ...
    @property
    def sex(self) -> str | None: ...
    def frames(self, frontend: FrontEnd) -> Frames: ...
    def vector(self, frontend: FrontEnd, embedder: Embedder) -> Vector: ...
