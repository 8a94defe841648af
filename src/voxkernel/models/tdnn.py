"""A small time-delay network with statistics pooling (Snyder et al. 2018), forward and backward.

A batch is (T, B, D): time, then the crops, then the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Vector, Vectors

_VARIANCE_FLOOR = 1e-3


@stored("tdnn-layer")
@dataclass(frozen=True, eq=False)
class Layer:
    context: int  # frames seen at once
    stride: int
    weights: Vectors  # (context * inputs, units)
    bias: Vector  # (units,)

    def __call__(self, batch: Floats) -> Floats:
        windows = self.windows(batch)
        units = _rows(windows) @ self.weights + self.bias
        return np.asarray(np.maximum(units, 0).reshape(*windows.shape[:2], -1))

    def windows(self, batch: Floats) -> Floats:
        """Each window's frames side by side (windows, B, context * D)."""
        if self.context == self.stride == 1:
            return batch
        return np.concatenate([batch[taps] for taps in self.taps(len(batch))], axis=2)

    def taps(self, frames: int) -> list[slice]:
        """For each place in a window, the frames that come to stand there."""
        return [slice(tap, frames - self.context + 1 + tap, self.stride) for tap in range(self.context)]


def receptive_field(layers: Sequence[Layer]) -> int:
    """The fewest frames that give an output."""
    frames = 1
    for layer in reversed(layers):
        frames = (frames - 1) * layer.stride + layer.context
    return frames


def pool(batch: Floats) -> Floats:
    """Each unit's mean over time, then its deviation -> (B, 2 D)."""
    mean = batch.mean(axis=0)
    variance = np.einsum("tbd,tbd->bd", batch, batch) / len(batch) - mean**2
    return np.hstack([mean, np.sqrt(np.maximum(variance, 0) + _VARIANCE_FLOOR)])


def pool_gradient(batch: Floats, pooled: Floats, gradient: Floats) -> Floats:
    """From the gradient of `pool(batch)` to that of the batch."""
    (mean, deviation), (of_mean, of_deviation) = np.hsplit(pooled, 2), np.hsplit(gradient / len(batch), 2)
    slope = of_deviation / deviation
    result: Floats = batch * slope
    result += of_mean - slope * mean
    return result


class BatchNorm:
    """Brings the columns of `rows` to zero mean and unit variance, in place."""

    def __init__(self, rows: Floats) -> None:
        self.mean = _column_sums(rows) / len(rows)
        rows -= self.mean
        self.scale = 1 / np.sqrt(np.einsum("nd,nd->d", rows, rows) / len(rows) + 1e-5)
        rows *= self.scale
        self.rows = rows

    def backward(self, gradient: Floats) -> Floats:
        """From the gradient of the normalised rows to that of the rows given, in place."""
        along = np.einsum("nd,nd->d", gradient, self.rows) / len(gradient)
        gradient -= _column_sums(gradient) / len(gradient)
        gradient -= self.rows * along
        gradient *= self.scale
        return gradient


class Pass:
    """One batch through a layer in training, which normalises before it adds the bias."""

    def __init__(self, layer: Layer, batch: Floats) -> None:
        self._layer, self._shape, self._windows = layer, batch.shape, layer.windows(batch)
        self._norm = BatchNorm(_rows(self._windows) @ layer.weights)
        units = self._norm.rows + layer.bias
        self.output: Floats = np.maximum(units, 0, out=units).reshape(*self._windows.shape[:2], -1)

    def backward(self, gradient: Floats) -> tuple[Floats, Floats, Floats]:
        """From the output's gradient, used up, to those of the weights, the bias and the weighted sums."""
        gradient *= self.output > 0
        of_bias = _column_sums(_rows(gradient))
        of_sums = self._norm.backward(_rows(gradient))
        return _rows(self._windows).T @ of_sums, of_bias, of_sums

    def input_gradient(self, of_sums: Floats) -> Floats:
        layer = self._layer
        of_windows = (of_sums @ layer.weights.T).reshape(self._windows.shape)
        result = np.zeros(self._shape, of_sums.dtype)
        for taps, part in zip(layer.taps(len(result)), np.split(of_windows, layer.context, 2), strict=True):
            result[taps] += part
        return result

    def frozen(self) -> Layer:
        """The layer for use, with this batch's normalisation folded in."""
        layer, norm = self._layer, self._norm
        weights, bias = layer.weights * norm.scale, layer.bias - norm.mean * norm.scale
        return Layer(layer.context, layer.stride, weights.astype(np.float32), bias.astype(np.float32))


def forward(layers: Sequence[Layer], batch: Floats) -> list[Pass]:
    passes = []
    for layer in layers:
        passes.append(Pass(layer, batch))
        batch = passes[-1].output
    return passes


def backward(passes: Sequence[Pass], gradient: Floats) -> list[Floats]:
    """From the last output's gradient to those of each layer's weights and bias, first layer first."""
    gradients: list[Floats] = []
    for one in reversed(passes):
        of_weights, of_bias, of_sums = one.backward(gradient)
        gradients[:0] = of_weights, of_bias
        if one is not passes[0]:
            gradient = one.input_gradient(of_sums)
    return gradients


def _rows(batch: Floats) -> Floats:
    return batch.reshape(-1, batch.shape[-1])


def _column_sums(rows: Floats) -> Floats:
    return np.ones(len(rows), rows.dtype) @ rows
