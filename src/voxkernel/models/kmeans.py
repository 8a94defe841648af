"""Lloyd's k-means, for codebooks and for starting a mixture."""

import numpy as np

from voxkernel.arrays import Frames, Indices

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
