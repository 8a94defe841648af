"""How a voice departs from the background in each class of sound: a supervector after VLAD.

A mixture over all the features sorts frames partly by who speaks, so two voices fill different
components and cannot be compared. Here a small mixture sees only the coarse spectrum and assigns
softly, and the residuals are taken over the fine detail too. The scaling of the result follows
Arandjelovic & Zisserman (2013).
"""

from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Indices, Vector
from voxkernel.embedders.covariance import check_counts, lowest_columns, sample_frames, whitener
from voxkernel.embedders.projection import unit_length
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.models.gmm import DiagGmm
from voxkernel.models.ubm import fit_gmm

_RIDGE = 0.1
_SMALLEST_SHARE = 0.02  # of a frame, for it to count in a class's covariance


def soft_posteriors(gmm: DiagGmm, frames: Frames, sharpness: float) -> Floats:
    """Posteriors (T, C) from the joint likelihoods raised to `sharpness`."""
    precisions = 1 / gmm.variances
    constant = np.log(gmm.weights) - (gmm.means**2 * precisions + np.log(gmm.variances)).sum(axis=1) / 2
    form = sharpness * np.hstack([gmm.means * precisions, -precisions / 2]).T
    joint = np.hstack([frames, frames**2]) @ form.astype(np.float32)
    joint += (sharpness * constant).astype(np.float32)
    shares = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -30))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


@stored("residuals-embedder")
@dataclass(frozen=True, eq=False)
class ResidualsEmbedder:
    classes: DiagGmm
    class_columns: Indices
    sharpness: float
    columns: Indices  # (D,)
    means: Frames  # (C, D)
    whiteners: Frames  # (C, D, D), each times the root of its class's weight
    relevance: float = 4.0  # frames, as in MAP adaptation
    power: float = 0.75  # compresses the entries, so that no few of them decide a score

    def embed(self, frames: Frames) -> Vector:
        """The classes' whitened mean residuals, stacked, at unit length (C * D,)."""
        shares = soft_posteriors(self.classes, frames[:, self.class_columns], self.sharpness)
        counts = shares.sum(axis=0)[:, None]
        offsets = (shares.T @ frames[:, self.columns] - counts * self.means) / (counts + self.relevance)
        white = (offsets[:, None, :] @ self.whiteners)[:, 0]
        evened = (white / np.sqrt(np.linalg.norm(white, axis=1, keepdims=True) + 1e-4)).ravel()
        return unit_length(np.sign(evened) * np.abs(evened) ** self.power)


@stored("residuals")
@dataclass(frozen=True, kw_only=True)
class ResidualsSettings:
    features: tuple[int, ...]  # how many static features, deltas and double deltas
    class_features: tuple[int, ...]  # the same, for those that sort frames into classes
    classes: int = 64
    sharpness: float = 0.4  # 1 gives the mixture's own posteriors, and less spreads them

    def __post_init__(self) -> None:
        check_counts("features", self.features)
        check_counts("class_features", self.class_features)
        if self.classes < 1 or not 0 < self.sharpness <= 1:
            raise ValueError("classes must be at least 1, and sharpness above 0 and at most 1")

    def train(self, data: TrainingFrames) -> ResidualsEmbedder:
        sample = sample_frames(data)
        coarse, fine = (lowest_columns(sample.shape[1], n) for n in (self.class_features, self.features))
        classes = fit_gmm(sample[:, coarse], self.classes, data.rng)
        shares, frames = soft_posteriors(classes, sample[:, coarse], self.sharpness), sample[:, fine]
        means, whiteners = zip(*(_describe(frames, own) for own in shares.T), strict=True)
        return ResidualsEmbedder(classes, coarse, self.sharpness, fine, np.array(means), np.array(whiteners))


def _describe(frames: Frames, shares: Floats) -> tuple[Floats, Floats]:
    """One class's mean and weighted whitener, from its share of each frame."""
    mean = shares @ frames / shares.sum()
    near = shares >= _SMALLEST_SHARE * shares.max()
    centred = (frames[near] - mean).astype(np.float64)
    covariance = (centred.T * shares[near]) @ centred / shares[near].sum()
    return mean, whitener(covariance, ridge=_RIDGE) * np.sqrt(shares.mean())
