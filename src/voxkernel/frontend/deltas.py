"""Time derivatives of features."""

import numpy as np

from voxkernel.arrays import Frames


def append_deltas(frames: Frames, order: int) -> Frames:
    """Append `order` derivatives, each a regression over five frames: (T, D) -> (T, D * (order + 1)).

    As in Kaldi's add-deltas, the first and last frames are repeated beyond the ends.
    """
    total = len(frames)
    x = frames.take(np.arange(-2 * order, total + 2 * order) if total else [], axis=0, mode="clip")
    columns = [frames]
    for remaining in reversed(range(order)):
        x = (x[3:-1] - x[1:-3]) * np.float32(0.1) + (x[4:] - x[:-4]) * np.float32(0.2)
        columns.append(x[2 * remaining : 2 * remaining + total])
    return np.hstack(columns)
