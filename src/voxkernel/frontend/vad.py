"""Which frames hold speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Mask, Samples


def find_speech(samples: Samples, rate: int) -> tuple[Mask, float]:
    length, shift = rate // 40, rate // 100
    if len(samples) < length:
        return np.zeros(0, bool), 0.0
    level = 10 * np.log10(sliding_window_view(samples, length)[::shift].var(axis=1) + 1e-14)
    floor, top = np.percentile(level, [5, 95])
    return level > max(floor + max(4, 0.2 * (top - floor)), top - 40), float(min(top - floor, 60))
