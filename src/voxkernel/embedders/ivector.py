"""The i-vector embedder: a UBM's statistics, reduced by a total-variability model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Vector
from voxkernel.embedders.protocol import Loader, TrainingFrames
from voxkernel.models.gmm import DiagGmm, accumulate
from voxkernel.models.ivector import SHARD_UTTERANCES, CentredStats, TotalVariability, train_total_variability
from voxkernel.models.ubm import UbmSettings, train_ubm

log = logging.getLogger(__name__)


@stored("ivector-embedder")
@dataclass(frozen=True, eq=False)
class IvectorEmbedder:
    ubm: DiagGmm
    model: TotalVariability
    max_count: float | None = None

    def embed(self, frames: Frames) -> Vector:
        stats = CentredStats.of(self.ubm, [accumulate(self.ubm, frames, second=False)])
        return np.asarray(self.model.ivectors(stats.saturated(self.max_count))[0])


@stored("ivector")
@dataclass(frozen=True, kw_only=True)
class IvectorSettings:
    ubm: UbmSettings = field(default_factory=UbmSettings)
    rank: int = 200  # the length of an i-vector
    iterations: int = 3
    max_count: float | None = None  # the frames that one component of one utterance can count for
    max_utterances: int = 10_000  # drawn at random; their statistics are held in memory

    def __post_init__(self) -> None:
        if not (1 <= self.rank <= 1000 and self.iterations >= 1 and self.max_utterances >= 2):
            raise ValueError("rank must be from 1 to 1000, iterations at least 1, and max_utterances 2")
        if self.max_count is not None and not self.max_count > 0:
            raise ValueError("max_count must be above 0")

    def train(self, data: TrainingFrames) -> IvectorEmbedder:
        ubm = train_ubm(data.loaders, self.ubm, data.rng, data.map)
        chosen = [data.loaders[at] for at in data.rng.permutation(len(data.loaders))[: self.max_utterances]]
        loaders = [chosen[at : at + SHARD_UTTERANCES] for at in range(0, len(chosen), SHARD_UTTERANCES)]
        shards = list(data.map(partial(_statistics, ubm, self.max_count), loaders))
        model = train_total_variability(shards, self.rank, self.iterations, data.map)
        if (rank := model.loadings.shape[2]) < self.rank:
            log.warning("I-vectors: rank %d asked for, the corpus supports %d.", self.rank, rank)
        return IvectorEmbedder(ubm, model, self.max_count)


def _statistics(ubm: DiagGmm, max_count: float | None, loaders: Sequence[Loader]) -> CentredStats:
    stats = [accumulate(ubm, load(), second=False) for load in loaders]
    return CentredStats.of(ubm, stats).saturated(max_count)
