"""Feature warping: Pelecanos & Sridharan (2001)."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Floats, Frames
from voxkernel.compiling import compiled

WINDOW_FRAMES = 301
STRIDE = 7  # frames of the window compared for each update of the counts; it divides WINDOW_FRAMES
BLOCK_VALUES = 1536


def warp(frames: Frames) -> Frames:
    """Replace each value by the normal quantile of its rank among the 3 s around it (T, D) -> (T, D).

    The first and last half-windows share the end windows; a shorter clip is one window.
    """
    (total, features), half = frames.shape, WINDOW_FRAMES // 2
    # Infinities fill a short clip's window and change no rank. Each end window is then continued
    # periodically, so that a window centred on any frame holds just the frames that it should.
    padded = np.full((max(total, WINDOW_FRAMES) + 2 * half, features), np.inf, np.float32)
    padded[half : half + total] = frames
    padded[:half], padded[-half:] = padded[WINDOW_FRAMES:][:half], padded[:-WINDOW_FRAMES][-half:]
    warped, counts = np.empty(frames.shape, np.float32), np.empty(BLOCK_VALUES, np.uint32)
    _look_up_ranks(padded.ravel(), features, _quantiles(min(total, WINDOW_FRAMES)), counts, warped.ravel())
    return warped


@cache
def _quantiles(size: int) -> Floats:
    return np.array([NormalDist().inv_cdf((rank + 0.5) / size) for rank in range(size)], np.float32)


@compiled()
def _look_up_ranks(
    padded: Floats, features: int, quantiles: Floats, counts: NDArray[np.uint32], warped: Floats
) -> None:
    """On flat arrays, where a value's neighbours in time lie `features` apart: count, and never sort."""
    for start in range(0, len(warped), BLOCK_VALUES):
        values, out = padded[start + WINDOW_FRAMES // 2 * features :], warped[start : start + BLOCK_VALUES]
        for i in range(len(out)):
            counts[i] = 0
        for offset in range(0, WINDOW_FRAMES, STRIDE):
            others = padded[start + offset * features :]
            for i in range(len(out)):
                count = counts[i]
                for k in range(STRIDE):
                    count += others[np.uintp(i + k * features)] < values[i]
                counts[i] = count
        for i in range(len(out)):
            out[i] = quantiles[counts[i]]
