"""A small network that hears which speech sound a frame is, whatever the tempo, the effort or the room.

`tools/train_phonetics.py` trains it. No vocabulary depends on it: takes are stored as spectrograms.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from voxkernel.archive import stored, unpack
from voxkernel.arrays import Floats, Frames, Vector, Vectors

EMBEDDED = Path(__file__).parents[1] / "embedded" / "phonetics.vox"
MEAN_SHARE = 0.5  # of a sound's mean log spectrum that is removed


@stored("phonetics-convolution")
@dataclass(frozen=True, eq=False)
class Convolution:
    weights: Vectors  # (taps, inputs, units)
    bias: Vector  # (units,)
    dilation: int = 1
    stride: int = 1

    def __call__(self, frames: Frames) -> Frames:
        """(T, inputs) -> (T / stride, units), with zeros beyond the ends."""
        reach = self.dilation * (len(self.weights) // 2)
        padded = np.zeros((len(frames) + 2 * reach, frames.shape[1]), np.float32)
        padded[reach : reach + len(frames)] = frames
        taps = [padded[at :: self.stride] for at in range(0, 2 * reach + 1, self.dilation)]
        windows = np.hstack([tap[: (len(frames) - 1) // self.stride + 1] for tap in taps])
        return np.asarray(windows @ self.weights.reshape(-1, len(self.bias)) + self.bias)


@stored("phonetics")
@dataclass(frozen=True, eq=False)
class Phonetics:
    first: Convolution
    residual: tuple[Convolution, ...]
    last: Convolution

    def __call__(self, levels: Floats) -> Frames:
        """From log10 band powers (T, B), relative to the loud frames, to unit vectors (T / 2, D)."""
        hidden = np.maximum(self.first(centred(levels)), 0)
        for layer in self.residual:
            hidden += np.maximum(layer(hidden), 0)
        vectors = self.last(hidden)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def centred(levels: Floats) -> Frames:
    """The network's input, for one sound (T, B) or a batch (N, T, B)."""
    return np.asarray(levels - MEAN_SHARE * levels.mean(axis=-2, keepdims=True) + 1, np.float32)


@cache
def embedded_phonetics() -> Phonetics:
    return unpack(EMBEDDED.read_bytes(), Phonetics, source=str(EMBEDDED))
