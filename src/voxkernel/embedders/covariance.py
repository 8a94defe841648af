"""The log covariance of the frames (Arsigny et al., 2006), and the choice of features to embed."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Indices, Vector
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import BadRecipe
from voxkernel.models.templates import inverse_root
from voxkernel.models.ubm import thinned

SAMPLE_FRAMES = 150_000


def check_counts(name: str, counts: tuple[int, ...]) -> None:
    if not 1 <= len(counts) <= 3 or min(counts) < 0 or not any(counts):
        raise ValueError(f"{name} must count the static features and each order of deltas, as [20, 10] does")


def lowest_columns(features: int, counts: tuple[int, ...]) -> Indices:
    """Of the static features and each order of deltas, the last (the energy) and then the lowest cepstra."""
    width, spare = divmod(features, len(counts))
    if spare or max(counts) > width:
        raise BadRecipe(
            f"An embedder asks for {list(counts)} of a front end's {features} features. Give one count for "
            "the static features and one for each order of deltas, none above the number of static features."
        )
    ranked = np.roll(np.arange(width), 1)
    return np.concatenate([order * width + ranked[:count] for order, count in enumerate(counts)])


def sample_frames(data: TrainingFrames) -> Frames:
    """About SAMPLE_FRAMES frames, equally many from each utterance."""
    share = math.ceil(SAMPLE_FRAMES / len(data.loaders))
    return np.concatenate(list(data.each(partial(thinned, limit=share))))


def whitener(covariance: Doubles, *, ridge: float) -> Frames:
    """W (D, D) such that x @ W is near white: scale to unit variance, then the inverse square root."""
    scale = 1 / np.sqrt(np.maximum(np.diag(covariance), 1e-8))
    correlation = covariance * scale * scale[:, None]
    return np.asarray(scale[:, None] * inverse_root(correlation + ridge * np.eye(len(scale))), np.float32)


@stored("covariance-embedder")
@dataclass(frozen=True, eq=False)
class CovarianceEmbedder:
    columns: Indices  # (D,)
    whitener: Frames  # (D, D)
    ridge: float = 0.05  # of the background's variance; keeps the logarithm finite when frames are few

    def embed(self, frames: Frames) -> Vector:
        """The upper triangle (D (D + 1) / 2,), weighted so that its length is the Frobenius norm."""
        white = frames[:, self.columns] @ self.whitener
        white -= white.mean(axis=0)
        # Frames of equal length: a click or a burst of noise then counts no more than any other frame.
        white /= np.sqrt(np.mean(white**2, axis=1, keepdims=True) + 1e-6)
        values, axes = np.linalg.eigh(white.T @ white / len(white))
        logarithm = (axes * np.log(values + self.ridge)) @ axes.T
        row, column = np.triu_indices(len(logarithm))
        return np.asarray(logarithm[row, column] * np.where(row == column, 1, np.sqrt(2)), np.float32)


@stored("covariance")
@dataclass(frozen=True, kw_only=True)
class CovarianceSettings:
    features: tuple[int, ...]  # how many static features, deltas and double deltas

    def __post_init__(self) -> None:
        check_counts("features", self.features)

    def train(self, data: TrainingFrames) -> CovarianceEmbedder:
        sample = sample_frames(data)
        columns = lowest_columns(sample.shape[1], self.features)
        covariance = np.atleast_2d(np.cov(sample[:, columns].T))
        return CovarianceEmbedder(columns, whitener(covariance, ridge=1e-4))
