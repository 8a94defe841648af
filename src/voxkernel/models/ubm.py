"""Training a mixture by k-means and EM: in memory, or over a corpus whose frames are streamed."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Indices, Map
from voxkernel.errors import CorpusTooSmall
from voxkernel.models.gmm import DiagGmm, Stats, accumulate

BLOCK_FRAMES = 1024


def kmeans(frames: Frames, clusters: int, rng: np.random.Generator, *, iterations: int = 10) -> Frames:
    """Centres (min(clusters, T), D), started at random frames. An empty cluster starts again."""
    clusters = min(clusters, len(frames))
    centres = frames[rng.choice(len(frames), clusters, replace=False)]
    columns = np.ascontiguousarray(frames.T)
    for _ in range(iterations):
        labels = nearest(frames, centres)
        count = np.bincount(labels, minlength=clusters)
        sums = np.column_stack([np.bincount(labels, column, clusters) for column in columns])
        centres = (sums / np.maximum(count, 1)[:, None]).astype(np.float32)
        centres[count == 0] = frames[rng.choice(len(frames), np.count_nonzero(count == 0), replace=False)]
    return centres


def nearest(frames: Frames, centres: Frames) -> Indices:
    """The index of each frame's nearest centre (T,)."""
    origin = centres.mean(axis=0)
    centres = centres - origin
    half_norms = (centres**2).sum(axis=1) / 2
    labels = np.empty(len(frames), np.intp)
    for start in range(0, len(frames), BLOCK_FRAMES):
        closeness = (frames[start : start + BLOCK_FRAMES] - origin) @ centres.T
        closeness -= half_norms
        labels[start : start + BLOCK_FRAMES] = closeness.argmax(axis=1)
    return labels


VARIANCE_FLOOR = 0.01  # of each feature's variance over all frames
MIN_FRAMES_PER_COMPONENT = 10
SAMPLE_FRAMES_PER_COMPONENT = 128  # in the sample that gives EM its start
SHARD_UTTERANCES = 64  # fixed, so that sums are taken in one order whatever the `map`

_Loaders = Sequence[Callable[[], Frames]]
_log = logging.getLogger(__name__)


@stored("ubm")
@dataclass(frozen=True, kw_only=True)
class UbmSettings:
    components: int = 512
    iterations: int = 5  # over the corpus, after a start fitted to a small sample
    max_utterances: int = 4000  # drawn at random
    max_frames: int = 2_000_000  # each utterance is thinned evenly to its share of these

    def __post_init__(self) -> None:
        for name, least in {"components": 1, "iterations": 0, "max_utterances": 1, "max_frames": 1}.items():
            if getattr(self, name) < least:
                raise ValueError(f"{name} must be at least {least}")


def train_ubm(loaders: _Loaders, settings: UbmSettings, rng: np.random.Generator, map: Map = map) -> DiagGmm:
    """A universal background model. Memory does not grow with the corpus, nor the result depend on `map`."""
    chosen = [loaders[i] for i in np.sort(rng.permutation(len(loaders))[: settings.max_utterances])]
    shards = [chosen[i : i + SHARD_UTTERANCES] for i in range(0, len(chosen), SHARD_UTTERANCES)]
    if not shards:
        raise CorpusTooSmall("There are no recordings to train the background model on. Add some.")
    sampled = math.ceil(SAMPLE_FRAMES_PER_COMPONENT * settings.components / len(chosen))
    sample = np.concatenate(list(map(partial(_load_shard, sampled), shards)))
    gmm = fit_gmm(sample, settings.components, rng, iterations=4)
    if len(gmm.weights) < settings.components:
        _log.warning("There is speech enough for %d of %d Gaussians.", len(gmm.weights), settings.components)
    share = math.ceil(settings.max_frames / len(chosen))
    for _ in range(settings.iterations):
        gmm = maximize(reduce(add, map(partial(_shard_stats, gmm, share), shards)))
    return gmm


def fit_gmm(frames: Frames, components: int, rng: np.random.Generator, *, iterations: int = 10) -> DiagGmm:
    """A maximum-likelihood mixture of frames (T, D), with fewer components if the frames are too few."""
    if not len(frames):
        raise CorpusTooSmall("There is no speech to fit a Gaussian mixture to. Add recordings.")
    components = max(1, min(components, len(frames) // MIN_FRAMES_PER_COMPONENT))
    standard = np.asarray(frames / np.maximum(frames.std(axis=0), 1e-6), np.float32)
    labels = nearest(standard, kmeans(standard, components, rng, iterations=4))
    gmm = maximize(_cluster_stats(frames, labels, components))
    for _ in range(iterations):
        gmm = maximize(accumulate(gmm, frames))
    return gmm


def maximize(stats: Stats) -> DiagGmm:
    """EM's update, with floored variances. A starved component takes over half of a heavy one."""
    count = np.maximum(stats.count, 1e-6)
    means = stats.first / count[:, None]
    overall = stats.second.sum(axis=0) / count.sum() - (stats.first.sum(axis=0) / count.sum()) ** 2
    floor = np.maximum(VARIANCE_FLOOR * overall, 1e-6)
    variances = np.maximum(stats.second / count[:, None] - means**2, floor)
    for starved in np.flatnonzero(count < min(2, count.mean() / 2)):
        heavy = count.argmax()
        step = 0.2 * np.sqrt(variances[heavy])
        means[starved], means[heavy] = means[heavy] + step, means[heavy] - step
        variances[starved] = variances[heavy]
        count[starved] = count[heavy] = count[heavy] / 2
    return DiagGmm(count / count.sum(), means, variances)


def _cluster_stats(frames: Frames, labels: Indices, clusters: int) -> Stats:
    def sums(values: Doubles) -> Doubles:
        return np.column_stack([np.bincount(labels, column, clusters) for column in values])

    columns = frames.T.astype(np.float64, order="C")
    return Stats(np.bincount(labels, minlength=clusters).astype(np.float64), sums(columns), sums(columns**2))


def thinned(frames: Frames, limit: int) -> Frames:
    """At most `limit` evenly spaced frames."""
    if len(frames) <= limit:
        return frames
    return frames[(2 * np.arange(limit) + 1) * len(frames) // (2 * limit)]


def _load_shard(limit: int, shard: _Loaders) -> Frames:
    return np.concatenate([thinned(load(), limit) for load in shard])


def _shard_stats(gmm: DiagGmm, limit: int, shard: _Loaders) -> Stats:
    return reduce(add, (accumulate(gmm, thinned(load(), limit)) for load in shard))
