"""Total variability: an utterance's mixture has the means m + Tw, and its i-vector is the likeliest w.

After Dehak, Kenny, Dehak, Dumouchel & Ouellet (2011), with w ~ N(0, I). The UBM's means and diagonal
variances stay as they are, so everything here is in units of its deviations. R is the rank of T.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Indices, Map, Vectors, total
from voxkernel.models.gmm import DiagGmm, Stats
from voxkernel.models.nap import leading_directions

SHARD_UTTERANCES = 512  # fixed, so that sums are taken in one order whatever the `map`
_START_UTTERANCES = 2048  # whose principal directions give EM its start
_START_RELEVANCE = 0.25  # of a component's mean count
_RIDGE = 1e-3  # in frames: keeps the update defined for a component that nobody used


class CentredStats(NamedTuple):
    """Of N utterances."""

    counts: Vectors  # (N, C)
    offsets: Vectors  # (N, C * D): the sums of posterior * (x - mean) / deviation

    @classmethod
    def of(cls, ubm: DiagGmm, stats: Sequence[Stats]) -> CentredStats:
        counts, offsets = (
            np.empty((len(stats), size), np.float32) for size in (len(ubm.means), ubm.means.size)
        )
        scale = 1 / np.sqrt(ubm.variances)
        for row, own in enumerate(stats):
            counts[row], offsets[row] = (
                own.count,
                ((own.first - own.count[:, None] * ubm.means) * scale).ravel(),
            )
        return cls(counts, offsets)

    def saturated(self, limit: float | None) -> CentredStats:
        """With each count n taken as n / (1 + n / limit), and each mean left as it is.

        That is exact if a component's mean also has an offset of its own, of variance 1 / limit, beside Tw:
        the diagonal term of joint factor analysis (Kenny 2005). One long vowel then cannot outvote the rest.
        """
        if limit is None:
            return self
        shares: Vectors = np.asarray(limit / (limit + self.counts), np.float32)
        offsets = self.offsets.reshape(*shares.shape, -1) * shares[:, :, None]
        return CentredStats(self.counts * shares, offsets.reshape(self.offsets.shape))


@stored("total-variability")
@dataclass(frozen=True, eq=False)
class TotalVariability:
    loadings: Vectors  # (C, D, R): T, a block for each component

    def ivectors(self, stats: CentredStats) -> Vectors:
        """The posterior means, (I + sum of n_c T_c'T_c)^-1 T'f -> (N, R)."""
        return self.posteriors(stats)[0]

    def posteriors(self, stats: CentredStats) -> tuple[Vectors, Vectors]:
        """The means (N, R), and the packed Cholesky factors of the precisions (N, R(R + 1)/2)."""
        from scipy.linalg.lapack import spftrf, spftrs

        rank = self.loadings.shape[2]
        means, factors = stats.offsets @ self.loadings.reshape(-1, rank), stats.counts @ self._products
        factors[:, _diagonal(rank)] += 1
        for mean, factor in zip(means, factors, strict=True):
            factor[:] = spftrf(rank, factor, overwrite_a=True)[0]
            mean[:] = spftrs(rank, factor, mean[:, None])[0][:, 0]
        return means, factors

    @cached_property
    def _products(self) -> Vectors:
        """Each T_c'T_c, packed (C, R(R + 1)/2). One product with the counts then gives all precisions."""
        return np.array([_pack(block.T @ block) for block in self.loadings])


@dataclass(frozen=True, eq=False)
class _Moments:
    """Sums over utterances. E[ww'] is packed."""

    utterances: int
    second: Floats  # (R(R + 1)/2,) of E[ww']
    weighted: Floats  # (C, R(R + 1)/2) of n_c E[ww']
    cross: Floats  # (C * D, R) of f E[w]'

    def __add__(self, other: _Moments) -> _Moments:
        return _Moments(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def train_total_variability(
    shards: Sequence[CentredStats], rank: int, iterations: int, map: Map = map
) -> TotalVariability:
    """EM from the principal directions. The rank is cut to what the statistics can support."""
    model = _start(shards[: _START_UTTERANCES // SHARD_UTTERANCES], rank)
    for _ in range(iterations):
        model = improve(model, shards, map)
    return model


def improve(model: TotalVariability, shards: Sequence[CentredStats], map: Map = map) -> TotalVariability:
    """One step of EM, and then the change of basis that makes w white again ("minimum divergence")."""
    from scipy.linalg.lapack import spftrf, spftrs, stfttr

    components, features, rank = model.loadings.shape
    moments: _Moments = total(map(partial(_expect, model), shards))
    moments.weighted[:, _diagonal(rank)] += _RIDGE
    blocks = zip(moments.weighted, moments.cross.reshape(components, features, rank), strict=True)
    loadings = np.concatenate([spftrs(rank, spftrf(rank, own)[0], cross.T)[0].T for own, cross in blocks])
    root = np.triu(stfttr(rank, spftrf(rank, moments.second / moments.utterances)[0])[0])
    return TotalVariability((loadings @ root.T).reshape(components, features, rank))


def _expect(model: TotalVariability, stats: CentredStats) -> _Moments:
    from scipy.linalg.lapack import spftri, ssfrk

    means, seconds = model.posteriors(stats)
    rank = means.shape[1]
    for mean, second in zip(means, seconds, strict=True):  # from each factor to the covariance, to E[ww']
        covariance = spftri(rank, second, overwrite_a=True)[0]
        second[:] = ssfrk(rank, 1, 1.0, mean[:, None], 1.0, covariance, overwrite_c=True)
    return _Moments(len(means), seconds.sum(axis=0), stats.counts.T @ seconds, stats.offsets.T @ means)


def _start(shards: Sequence[CentredStats], rank: int) -> TotalVariability:
    """The principal directions of MAP-adapted means, with each component weighted by its use."""
    counts, offsets = (np.concatenate(column) for column in zip(*shards, strict=True))
    usual = counts.mean(axis=0)[:, None] + _RIDGE
    weights = np.sqrt(usual)
    shifts = offsets.reshape(*counts.shape, -1)
    shifts *= weights / (counts[:, :, None] + _START_RELEVANCE * usual)
    directions = leading_directions(offsets, min(rank, *offsets.shape))
    deviations = np.sqrt(np.mean((offsets @ directions.T) ** 2, axis=0))
    loadings = (directions.T * deviations).reshape(*shifts.shape[1:], -1) / weights[:, :, None]
    return TotalVariability(np.ascontiguousarray(loadings, np.float32))


def _pack(symmetric: Floats) -> Vectors:
    """The upper triangle in LAPACK's rectangular full packed form: half the size, and as quick to factor."""
    from scipy.linalg.lapack import strttf

    return np.asarray(strttf(symmetric)[0])


@cache
def _diagonal(rank: int) -> Indices:
    """Where a packed matrix has its diagonal."""
    return np.flatnonzero(_pack(np.eye(rank, dtype=np.float32)))
