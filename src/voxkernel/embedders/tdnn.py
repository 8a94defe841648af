"""The pooled statistics of small networks that are trained here, on the corpus and its copies.

The layer after the pooling is thrown away: with few speakers, it fits them and not new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Indices, Vector
from voxkernel.embedders.covariance import check_counts, lowest_columns, sample_frames
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.models.tdnn import Layer, pool, receptive_field, train_layers

CROPS = 64  # in a batch
CROP_FRAMES = 120
MAX_FRAMES = 16_000_000  # held in memory, at two bytes a feature; a larger corpus is sampled


@stored("tdnn-embedder")
@dataclass(frozen=True, eq=False)
class TdnnEmbedder:
    columns: Indices  # (D,)
    scale: Vector  # (D,)
    networks: Sequence[Sequence[Layer]]

    def embed(self, frames: Frames) -> Vector:
        """The root of each last unit's mean and deviation over time (networks * 2 * units,)."""
        scaled = frames[:, self.columns] * self.scale
        return np.asarray(np.sqrt(np.concatenate([_statistics(layers, scaled) for layers in self.networks])))


@stored("tdnn")
@dataclass(frozen=True, kw_only=True)
class TdnnSettings:
    features: tuple[int, ...]  # how many static features, deltas and double deltas
    width: int = 192  # of the two layers with context
    units: int = 512  # that are pooled
    steps: int = 3000
    networks: int = 1  # trained from different starts

    def __post_init__(self) -> None:
        check_counts("features", self.features)
        if min(self.width, self.units, self.steps, self.networks) < 1:
            raise ValueError("width, units, steps and networks must be at least 1")

    def train(self, data: TrainingFrames) -> TdnnEmbedder:
        sample = sample_frames(data)
        columns = lowest_columns(sample.shape[1], self.features)
        # Short of unit variance, so that the noisy high cepstra start with less say.
        deviation = np.maximum(sample[:, columns].std(axis=0), 1e-4)
        scale = (deviation**-0.7 * np.median(deviation) ** -0.3).astype(np.float32)
        crops, shapes = (
            _Crops(data, columns, scale),
            [(5, 2, self.width), (3, 2, self.width), (1, 1, self.units)],
        )
        draw, speakers = partial(crops.draw, CROPS, data.rng), int(crops.speakers.max()) + 1
        seeds = data.rng.integers(2**31, size=self.networks).tolist()
        return TdnnEmbedder(
            columns, scale, tuple(train_layers(shapes, draw, speakers, self.steps, x) for x in seeds)
        )


class _Crops:
    """Random stretches of the corpus. A speaker is drawn by the root of their amount of speech."""

    def __init__(self, data: TrainingFrames, columns: Indices, scale: Vector) -> None:
        order = data.rng.permutation(len(data.loaders))
        self._utterances, held = [], 0
        for frames in map(partial(_load, data, columns, scale), order):
            self._utterances.append(frames)
            if (held := held + len(frames)) >= MAX_FRAMES:
                break
        self.speakers = data.speakers[order[: len(self._utterances)]]
        self._lengths = np.array([len(frames) for frames in self._utterances])
        odds = self._lengths / np.sqrt(np.bincount(self.speakers, self._lengths)[self.speakers])
        self._odds = odds / odds.sum()

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """A batch (CROP_FRAMES, count, D), and its speakers."""
        chosen = rng.choice(len(self._odds), count, p=self._odds)
        starts = rng.integers(self._lengths[chosen] - CROP_FRAMES + 1)
        crops = [self._utterances[i][at : at + CROP_FRAMES] for i, at in zip(chosen, starts, strict=True)]
        return np.stack(crops, axis=1, dtype=np.float32), self.speakers[chosen]


def _statistics(layers: Sequence[Layer], frames: Floats) -> Vector:
    batch = _at_least(frames, receptive_field(layers))[:, None]
    for layer in layers:
        batch = layer(batch)
    return np.asarray(pool(batch)[0], np.float32)


def _load(data: TrainingFrames, columns: Indices, scale: Vector, index: int) -> Floats:
    return _at_least(data.loaders[index]()[:, columns] * scale, CROP_FRAMES).astype(np.float16, order="C")


def _at_least(frames: Floats, count: int) -> Floats:
    """Too few frames are repeated."""
    return frames if len(frames) >= count else np.resize(frames, (count, frames.shape[1]))
