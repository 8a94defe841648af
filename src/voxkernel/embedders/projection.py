"""The back end that every embedder shares: centring, scaling, and NAP, soft NAP or whitening."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Indices, Vector, Vectors, groups
from voxkernel.models.nap import leading_directions, nuisance_directions, remove, within_speaker

log = logging.getLogger(__name__)
_NEIGHBOURS = 5  # whose likeness to a speaker says how crowded that one is


class Projection(Protocol):
    def __call__(self, vectors: Vectors) -> Vectors:
        """Map one vector (D,) or rows (N, D) into the space where they are compared."""


class ProjectionSettings(Protocol):
    """A recipe's `projection` table."""

    def train(self, vectors: Vectors, speakers: Indices) -> Projection: ...


def unit_length(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def inverse_deviation(vectors: Vectors) -> Vectors:
    """One over each column's deviation; a column that hardly varies is not blown up."""
    deviation = vectors.std(axis=0)
    return np.asarray(1 / np.maximum(deviation, 1e-3 * deviation.mean() + 1e-12), np.float32)


@stored("quantized")
@dataclass(frozen=True, eq=False)
class Quantized:
    codes: NDArray[np.int8]  # (N, D)
    steps: Vector  # (N,), what one unit of a row's codes is worth

    @cached_property
    def rows(self) -> Vectors:
        return self.codes * self.steps[:, None]


def quantize(rows: Floats) -> Quantized:
    """Round each row (N, D) to 255 levels that span its largest entry."""
    steps = (np.maximum(np.abs(rows).max(axis=1), 1e-30) / 127).astype(np.float32)
    return Quantized(np.round(rows / steps[:, None]).astype(np.int8), steps)


@stored("nap-projection")
@dataclass(frozen=True, eq=False)
class Nap:
    mean: Vectors  # (D,)
    scale_before: Vectors  # (D,)
    directions: Vectors  # (rank, D)
    scale_after: Vectors  # (D,)
    unit_length: bool

    def __call__(self, vectors: Vectors) -> Vectors:
        kept = remove((vectors - self.mean) * self.scale_before, self.directions) * self.scale_after
        return unit_length(kept) if self.unit_length else kept


@stored("nap")
@dataclass(frozen=True, kw_only=True)
class NapSettings:
    """Centre, then remove the `rank` directions in which one speaker's recordings differ most."""

    rank: int = 50
    standardize: Literal["no", "before", "after"] = "no"  # unit variance, before or after NAP
    unit_length: bool = True

    def __post_init__(self) -> None:
        if self.rank < 0:
            raise ValueError("rank cannot be negative")

    def train(self, vectors: Vectors, speakers: Indices) -> Nap:
        mean = vectors.mean(axis=0)
        ones = np.ones_like(mean)
        before = inverse_deviation(vectors) if self.standardize == "before" else ones
        centred = vectors - mean
        centred *= before
        directions = nuisance_directions(centred, speakers, self.rank)
        if len(directions) < self.rank:
            log.warning("NAP: rank %d asked for, the corpus supports %d.", self.rank, len(directions))
        after = inverse_deviation(remove(centred, directions)) if self.standardize == "after" else ones
        return Nap(mean, before, directions, after, self.unit_length)


@stored("crowd-nap")
@dataclass(frozen=True, kw_only=True)
class CrowdNapSettings:
    """Remove the `rank` directions that the most alike third of the speakers share, and do not centre.

    A network crowds together the voices that it knows least, such as children's, and they would set the
    threshold for everybody. What the other speakers share is kept: unknown people share something too, and
    the threshold must allow for that.
    """

    rank: int = 3
    nuisance: int = 3  # directions in which one speaker's recordings differ most, which are removed first

    def __post_init__(self) -> None:
        if min(self.rank, self.nuisance) < 1:
            raise ValueError("rank and nuisance must be at least 1")

    def train(self, vectors: Vectors, speakers: Indices) -> Nap:
        nuisance = nuisance_directions(unit_length(vectors), speakers, self.nuisance)
        kept = remove(unit_length(vectors), nuisance)
        means = unit_length(np.array([kept[at].mean(axis=0) for _, at in groups(speakers)]))
        nearest = np.sort(means @ means.T, axis=1)[:, -1 - _NEIGHBOURS : -1].mean(axis=1)
        others, crowd = np.split(means[np.argsort(nearest)], [2 * len(means) // 3])
        own = remove(crowd, unit_length(others.mean(axis=0, keepdims=True)))
        directions = np.vstack([nuisance, np.linalg.svd(own, full_matrices=False)[2][: self.rank]])
        ones = np.ones(vectors.shape[1], np.float32)
        return Nap(0 * ones, ones, directions, ones, unit_length=True)


@stored("soft-nap-projection")
@dataclass(frozen=True, eq=False)
class SoftNap:
    mean: Vectors  # (D,)
    directions: Quantized  # (rank, D), each as long as the root of the share that it loses

    def __call__(self, vectors: Vectors) -> Vectors:
        return unit_length(remove(vectors - self.mean, self.directions.rows))


@stored("soft-nap")
@dataclass(frozen=True, kw_only=True)
class SoftNapSettings:
    """Shrink the `rank` directions in which a speaker varies most, until none exceeds the last of them.

    This is WCCN that drops no dimension: with few training speakers, their principal directions
    miss much of what tells new speakers apart.
    """

    rank: int = 250

    def __post_init__(self) -> None:
        if self.rank < 1:
            raise ValueError("rank must be at least 1")

    def train(self, vectors: Vectors, speakers: Indices) -> SoftNap:
        mean = np.mean([vectors[speakers == one].mean(axis=0) for one in np.unique(speakers)], axis=0)
        directions = nuisance_directions(vectors, speakers, self.rank)
        variances = np.mean(within_speaker(vectors @ directions.T, speakers) ** 2, axis=0) + 1e-20
        lost = 1 - np.sqrt(variances.min(initial=np.inf) / variances)
        return SoftNap(mean, quantize(directions * np.sqrt(lost)[:, None]))


@dataclass(frozen=True, kw_only=True)
class GroupNapSettings:
    """Shrink the directions along which whole groups move: like speakers who share one condition.

    A direction in which the groups' means have variance v is scaled by (1 + v / c) ** -0.5, where c is
    the mean of those variances over `strength`.
    """

    rank: int = 200
    strength: float = 1.0

    def __post_init__(self) -> None:
        if self.rank < 1 or not self.strength > 0:
            raise ValueError("rank must be at least 1, and strength above 0")

    def train(self, vectors: Vectors, labels: Indices) -> SoftNap:
        means = np.array([vectors[at].mean(axis=0) for _, at in groups(labels)])
        centre = means.mean(axis=0)
        _, lengths, directions = np.linalg.svd(means - centre, full_matrices=False)
        variances = lengths[: self.rank] ** 2
        lost = 1 - (1 + self.strength * variances / (variances.mean() + 1e-20)) ** -0.5
        return SoftNap(centre, quantize(directions[: self.rank] * np.sqrt(lost)[:, None]))


@stored("whitening-projection")
@dataclass(frozen=True, eq=False)
class Whitening:
    mean: Vectors  # (D,)
    matrix: NDArray[np.float16]  # (D, dimensions), in half precision to keep models small

    @cached_property
    def _matrix(self) -> Vectors:
        return self.matrix.astype(np.float32)

    def __call__(self, vectors: Vectors) -> Vectors:
        return unit_length((vectors - self.mean) @ self._matrix)


@stored("whitening")
@dataclass(frozen=True, kw_only=True)
class WhiteningSettings:
    """Keep the principal `dimensions`, then even out the variation within a speaker (WCCN)."""

    dimensions: int = 200
    shrinkage: float = 0.3  # toward a round covariance: 0 whitens fully, 1 not at all

    def __post_init__(self) -> None:
        if self.dimensions < 1 or not 0 < self.shrinkage <= 1:
            raise ValueError("dimensions must be at least 1, and shrinkage above 0 and at most 1")

    def train(self, vectors: Vectors, speakers: Indices) -> Whitening:
        mean = vectors.mean(axis=0)
        centred = unit_length(vectors - mean)
        basis = leading_directions(centred, min(self.dimensions, *centred.shape)).T
        residuals = within_speaker(centred @ basis, speakers).astype(np.float64)
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        variances = (1 - self.shrinkage) * variances / max(variances.mean(), 1e-12) + self.shrinkage
        return Whitening(mean, (basis @ (axes / np.sqrt(variances))).astype(np.float16))
