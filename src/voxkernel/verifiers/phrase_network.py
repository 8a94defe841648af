"""A small network that tells speakers apart: one hidden layer over frames, pooled over the take.

It is trained with one output unit for each training speaker. An enrolled person gets a unit of their own,
whose weights are the mean of what their takes give the output layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Indices, Vector
from voxkernel.embedders.projection import Projection, WhiteningSettings

_BATCH, _FRAMES = 128, 12  # takes in a step, and frames drawn from each
_RATE, _DECAY = 3e-3, 0.1
_SHARPNESS, _MARGIN = 16.0, 0.1  # of the softmax over cosines


@stored("phrase-network")
@dataclass(frozen=True, eq=False)
class Network:
    weights: Floats  # (D, H)
    bias: Floats  # (H,)
    projection: Projection

    def embed(self, frames: Frames) -> Vector:
        """What the output units see: a vector of unit length."""
        return self.projection(_pooled(frames, self.weights, self.bias))


@stored("phrase-network-settings")
@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    hidden: int = 384
    dimensions: int = 128
    steps: int = 600

    def __post_init__(self) -> None:
        if min(self.hidden, self.dimensions, self.steps) < 1:
            raise ValueError("hidden, dimensions and steps must be at least 1")

    def train(self, takes: Sequence[Frames], speakers: Indices, rng: np.random.Generator) -> Network:
        weights, bias = self._descend(takes, speakers, rng)[:2]
        pooled = np.array([_pooled(take, weights, bias) for take in takes])
        return Network(weights, bias, WhiteningSettings(dimensions=self.dimensions).train(pooled, speakers))

    def _descend(self, takes: Sequence[Frames], speakers: Indices, rng: np.random.Generator) -> list[Floats]:
        """Adam with weight decay, at a rate that falls to zero."""
        frames, lengths = np.concatenate(takes), np.array([len(take) for take in takes])
        starts, gain = np.cumsum(lengths) - lengths, float(np.sqrt(frames.shape[1]))
        sizes = [frames.shape[1], self.hidden, self.dimensions, speakers.max() + 1]
        layers = [rng.standard_normal(sizes[n : n + 2], np.float32) / sizes[n] ** 0.5 for n in range(3)]
        layers.insert(1, np.zeros(self.hidden, np.float32))
        means, squares = [0 * each for each in layers], [0 * each for each in layers]
        for step in range(1, self.steps + 1):
            chosen = rng.integers(len(takes), size=_BATCH)
            rows = starts[chosen, None] + rng.integers(lengths[chosen, None], size=(_BATCH, _FRAMES))
            slopes = gradients(layers, gain * frames[rows], speakers[chosen])
            for layer, mean, square, slope in zip(layers, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                move = mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                layer -= _RATE * (1 - step / self.steps) * (move + _DECAY * layer)
        return [gain * layers[0], *layers[1:]]


def gradients(layers: Sequence[Floats], takes: Floats, speakers: Indices) -> list[Floats]:
    """Of the summed additive-margin softmax loss of takes (N, T, D), by each of the four `layers`."""
    weights, bias, bottleneck, outputs = layers
    frames = takes.reshape(-1, takes.shape[2])
    hidden = np.maximum(frames @ weights + bias, 0).reshape(*takes.shape[:2], -1)
    pooled = hidden.mean(axis=1)
    vectors = pooled @ bottleneck
    norms, unit_norms = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9, np.linalg.norm(outputs, axis=0)
    vectors, units = vectors / norms, outputs / unit_norms
    own = np.arange(outputs.shape[1]) == speakers[:, None]
    odds = np.exp(_SHARPNESS * (vectors @ units - np.float32(_MARGIN) * own))
    errors = _SHARPNESS * (odds / odds.sum(axis=1, keepdims=True) - own)
    by_vector, by_unit = errors @ units.T, vectors.T @ errors
    by_vector = (by_vector - vectors * (by_vector * vectors).sum(axis=1, keepdims=True)) / norms
    by_unit = (by_unit - units * (by_unit * units).sum(axis=0)) / unit_norms
    by_hidden = ((hidden > 0) * (by_vector @ bottleneck.T / takes.shape[1])[:, None]).reshape(len(frames), -1)
    return [frames.T @ by_hidden, by_hidden.sum(axis=0), pooled.T @ by_vector, by_unit]


def _pooled(frames: Frames, weights: Floats, bias: Floats) -> Vector:
    return np.asarray(np.maximum(frames @ weights + bias, 0).mean(axis=0), np.float32)
