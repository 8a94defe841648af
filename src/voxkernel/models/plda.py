"""LDA and two-covariance PLDA: a vector is its speaker's point plus its recording's, both Gaussian.

After Ioffe (2006) and Brümmer & de Villiers (2010). Both methods work in the basis in which recordings vary
by 1 in every direction, and speakers vary independently in each.
"""

from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Indices

_FLOOR = 1e-6  # of the mean variance: added within speakers, so that few recordings leave it invertible


@dataclass(frozen=True, eq=False)
class Scatter:
    """All that LDA and PLDA need to know of labelled vectors."""

    counts: Doubles  # (S,) of each speaker's vectors
    means: Doubles  # (S, D)
    within: Doubles  # (D, D): the sum of outer products of each vector less its speaker's mean

    @classmethod
    def of(cls, vectors: Floats, speakers: Indices) -> Scatter:
        _, own, counts = np.unique(speakers, return_inverse=True, return_counts=True)
        sums = np.zeros((len(counts), vectors.shape[1]))
        np.add.at(sums, own, vectors)
        means = sums / counts[:, None]
        residuals = vectors - means[own]
        return cls(counts.astype(np.float64), means, residuals.T @ residuals)


def shrunk(covariance: Doubles, share: float) -> Doubles:
    """Moved by this share toward the round covariance of the same size."""
    return np.asarray(
        (1 - share) * covariance + share * covariance.diagonal().mean() * np.eye(len(covariance))
    )


def diagonalize(between: Doubles, within: Doubles) -> tuple[Doubles, Doubles]:
    """The rows A (D, D) with A within A' = I and A between A' diagonal, and that diagonal, largest first."""
    from scipy.linalg import eigh

    floor = _FLOOR * (within + between).diagonal().mean() + np.finfo(np.float32).tiny
    variances, columns = eigh(between, within + floor * np.eye(len(within)))
    return np.ascontiguousarray(columns.T[::-1]), np.maximum(variances[::-1], 0)


def discriminant_directions(scatter: Scatter, shrinkage: float) -> Doubles:
    """Fisher's directions as rows (D, D), best first. Recordings of one speaker vary by 1 along each."""
    count = scatter.counts.sum()
    centred = scatter.means - scatter.counts @ scatter.means / count
    between = (centred.T * scatter.counts) @ centred / count
    return diagonalize(between, shrunk(scatter.within / count, shrinkage))[0]


@stored("plda-model")
@dataclass(frozen=True, eq=False)
class Plda:
    mean: Doubles  # (D,)
    transform: Doubles  # (K, D), into the basis in which recordings vary by 1
    between: Doubles  # (K,): how speakers vary there

    def whitened(self, vectors: Floats) -> Doubles:
        """(N, D) -> (N, K)"""
        return np.asarray((vectors - self.mean) @ self.transform.T)

    def speaker_terms(self, means: Floats, counts: Doubles) -> Doubles:
        """For speakers enrolled with `counts` (M,) vectors of these means (M, D) -> (M, 2K + 1).

        The product with `test_terms` is the exact log likelihood ratio. With b the variance between
        speakers, a stranger's test is N(0, 1 + b). After n vectors of mean u, the speaker's own is
        N(n s u, 1 + s), where s = b / (1 + n b) is the doubt that is left about their point.
        """
        doubt = self.between / (1 + counts[:, None] * self.between)
        centres, precisions = counts[:, None] * doubt * self.whitened(means), 1 / (1 + doubt)
        constant = (np.log(precisions * (1 + self.between)) - precisions * centres**2).sum(axis=1) / 2
        return np.column_stack([precisions * centres, (1 / (1 + self.between) - precisions) / 2, constant])

    def test_terms(self, vectors: Floats) -> Doubles:
        """(N, D) -> (N, 2K + 1)"""
        whitened = self.whitened(vectors)
        return np.column_stack([whitened, whitened**2, np.ones(len(whitened))])

    def adapted(self, vectors: Floats, *, within_share: float) -> Plda:
        """For the domain of these unlabelled vectors (N, D), as Kaldi's `ivector-adapt-plda` does it.

        Wherever they lie farther from the model's mean than it expects, the excess variance is added:
        this share of it to recordings, and the rest to speakers. The mean becomes theirs.
        """
        scale = 1 / np.sqrt(1 + self.between)
        standard = self.whitened(vectors) * scale
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        excess = (axes * np.maximum(variances - 1, 0)) @ axes.T / np.outer(scale, scale)
        rows, between = diagonalize(
            np.diag(self.between) + (1 - within_share) * excess, np.eye(len(excess)) + within_share * excess
        )
        return Plda(vectors.mean(axis=0, dtype=np.float64), rows @ self.transform, between)


def train_plda(scatter: Scatter, *, iterations: int = 10, shrinkage: float = 0.0) -> Plda:
    """EM for both covariances. `shrinkage` then evens them out: a few hundred speakers show too little."""
    mean, counts = scatter.means.mean(axis=0), scatter.counts[:, None]
    centred = scatter.means - mean
    within = between = np.eye(len(mean)) * (
        np.mean(centred**2) + scatter.within.diagonal().mean() / counts.sum()
    )
    for _ in range(iterations):
        rows, variances = diagonalize(between, within)
        back, means = np.linalg.inv(rows), centred @ rows.T
        doubt = variances / (1 + counts * variances)  # (S, D): of each speaker's point, given their vectors
        points = counts * doubt * means
        misses = np.sqrt(counts) * (means - points)
        between = back @ (points.T @ points + np.diag(doubt.sum(axis=0))) @ back.T / len(counts)
        unexplained = back @ (misses.T @ misses + np.diag((counts * doubt).sum(axis=0))) @ back.T
        within = (scatter.within + unexplained) / counts.sum()
    return Plda(mean, *diagonalize(shrunk(between, shrinkage), shrunk(within, shrinkage)))
