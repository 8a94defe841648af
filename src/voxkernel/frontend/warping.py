"""Feature warping: Pelecanos & Sridharan (2001)."""

from functools import cache
from statistics import NormalDist

import numba
import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Floats, Frames

WINDOW_FRAMES = 301
BLOCK_FRAMES = 1024


def warp(frames: Frames) -> Frames:
    """Replace each value by the normal quantile of its rank among the 3 s around it (T, D) -> (T, D).

    The first and last half-windows share the end windows; a shorter clip is one window.
    """
    total, half = len(frames), WINDOW_FRAMES // 2
    quantiles = _quantiles(min(total, WINDOW_FRAMES))
    warped = np.empty(frames.shape, np.float32)
    for start in range(0, total, BLOCK_FRAMES):
        stop = min(start + BLOCK_FRAMES, total)
        first = max(0, min(start - half, total - WINDOW_FRAMES))
        columns = np.array(frames[first : stop + half].T, np.float32, order="C")
        smaller = np.zeros(columns.shape, np.int32)
        _count_smaller(columns, smaller)
        warped[start:stop] = quantiles.take(smaller[:, start - first : stop - first]).T
    return warped


@cache
def _quantiles(size: int) -> Floats:
    return np.array([NormalDist().inv_cdf((rank + 0.5) / size) for rank in range(size)], np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _count_smaller(columns: Floats, smaller: NDArray[np.int32]) -> None:
    """For each value of `columns` (D, T), count the smaller ones in its window."""
    total = columns.shape[1]
    size = min(total, WINDOW_FRAMES)
    for d in range(len(columns)):
        for t in range(total):
            window = columns[d, max(0, min(t - size // 2, total - size)) :]
            value, count = columns[d, t], np.float32(0)
            for i in range(size):
                count += np.float32(window[i] < value)
            smaller[d, t] = count
