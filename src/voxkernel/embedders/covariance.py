"""The matrix logarithm of the frames' covariance: the log-Euclidean metric of Arsigny et al. (2006)."""

from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Indices, Vector
from voxkernel.embedders.columns import check_counts, lowest_columns, sample_frames, whitener
from voxkernel.embedders.protocol import TrainingFrames

RIDGE = 0.05  # of the background's variance; keeps the logarithm finite when frames are few


@stored("covariance-embedder")
@dataclass(frozen=True, eq=False)
class CovarianceEmbedder:
    columns: Indices  # (D,)
    whitener: Frames  # (D, D)

    def embed(self, frames: Frames) -> Vector:
        """The upper triangle (D (D + 1) / 2,), weighted so that its length is the Frobenius norm."""
        white = frames[:, self.columns] @ self.whitener
        white -= white.mean(axis=0)
        # Frames of equal length: a click or a burst of noise then counts no more than any other frame.
        white /= np.sqrt(np.mean(white**2, axis=1, keepdims=True) + 1e-6)
        values, axes = np.linalg.eigh(white.T @ white / len(white))
        logarithm = (axes * np.log(values + RIDGE)) @ axes.T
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
