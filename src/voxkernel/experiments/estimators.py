"""Front ends, embedders and projections as scikit-learn transformers."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from voxkernel.arrays import Frames, Indices, Vectors
from voxkernel.audio.recording import Audio
from voxkernel.embedders.projection import ProjectionSettings
from voxkernel.embedders.protocol import EmbedderSettings, TrainingFrames
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import speech_pieces


class _Step(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    pass


class ToFrames(_Step):
    """Recordings to their frames. It learns nothing."""

    def __init__(self, frontend: FrontEnd, min_seconds: float = 1.0) -> None:
        self.frontend, self.min_seconds = frontend, min_seconds

    def fit(self, X: Iterable[Audio], y: ArrayLike | None = None) -> Self:
        return self

    def transform(self, X: Iterable[Audio]) -> list[Frames]:
        pieces = (speech_pieces(audio, min_seconds=self.min_seconds) for audio in X)
        return [np.concatenate([self.frontend(speech) for speech in own]) for own in pieces]

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Embed(_Step):
    """Each utterance's frames to one vector."""

    def __init__(self, embedder: EmbedderSettings, seed: int = 0) -> None:
        self.embedder, self.seed = embedder, seed

    def fit(self, X: Sequence[Frames], y: ArrayLike | None = None) -> Self:
        loaders = [partial(np.asarray, frames, np.float32) for frames in X]
        data = TrainingFrames(loaders, _speakers(y, len(X)), np.random.default_rng(self.seed))
        self.embedder_ = self.embedder.train(data)
        return self

    def transform(self, X: Iterable[Frames]) -> Vectors:
        check_is_fitted(self)
        return np.array([self.embedder_.embed(np.asarray(frames, np.float32)) for frames in X])


class Project(_Step):
    """NAP or whitening. `y` names each vector's speaker."""

    def __init__(self, projection: ProjectionSettings) -> None:
        self.projection = projection

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        vectors = np.asarray(X, np.float32)
        self.projection_ = self.projection.train(vectors, _speakers(y, len(vectors)))
        return self

    def transform(self, X: ArrayLike) -> Vectors:
        check_is_fitted(self)
        return self.projection_(np.asarray(X, np.float32))


def _speakers(labels: ArrayLike | None, count: int) -> Indices:
    return np.arange(count) if labels is None else np.unique(np.asarray(labels), return_inverse=True)[1]
