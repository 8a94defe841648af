"""What makes spoken takes comparable as DTW templates: a space for their frames, and an even pace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Indices
from voxkernel.models.dtw import align

_STEP_FRAMES = 3
_STEP_POWER = 0.7  # 1 would make every feature change equally fast
_PRIOR_FRAMES = 500
_PACE_POWER = 0.7  # 1 would give a held sound no weight, and 0 would keep the take's own timing


@stored("frame-space")
@dataclass(frozen=True, eq=False)
class FrameSpace:
    """An affine map of frames."""

    centre: Frames  # (D,)
    matrix: Frames  # (D, D)

    def __call__(self, frames: Frames) -> Frames:
        return (frames - self.centre) @ self.matrix


def fit_space(takes: Sequence[Frames], labels: Indices, *, shrinkage: float = 0.15) -> FrameSpace:
    """Whiten the differences between aligned takes of one label, and bring frames to a length near 1.

    What changes within 30 ms stands in for those differences, so one take of each label is enough.
    That stand-in keeps a share of `shrinkage`, however many takes there are.
    """
    frames = np.concatenate(takes)
    centre, features = frames.mean(axis=0), frames.shape[1]
    steps = np.concatenate([take[_STEP_FRAMES:] - take[:-_STEP_FRAMES] for take in takes])
    speeds = (steps**2).sum(axis=0) + 1e-3 * frames.var(axis=0) + 1e-12
    scales = (speeds ** (-_STEP_POWER / 2)).astype(np.float32)
    scatter, aligned = aligned_scatter([take * scales for take in takes], labels)
    share = (1 - shrinkage) * aligned / (aligned + _PRIOR_FRAMES)
    scatter = share * features * scatter / (np.trace(scatter) + 1e-12) + (1 - share) * np.eye(features)
    matrix = scales[:, None] * inverse_root(scatter)
    length = np.sqrt((((frames - centre) @ matrix) ** 2).sum(axis=1).mean())
    return FrameSpace(centre, (matrix / max(length, 1e-12)).astype(np.float32))


def stretched(frames: Floats, length: int) -> Frames:
    """`length` frames, each the mean over an equal share of the time."""
    edges = np.linspace(0, len(frames), length + 1)
    inside = np.minimum(edges.astype(np.intp), len(frames) - 1)
    sums = (
        np.cumsum(frames, axis=0, dtype=np.float64)[inside] - (inside + 1 - edges)[:, None] * frames[inside]
    )
    return np.asarray(np.diff(sums, axis=0) * length / len(frames), np.float32)


def even_pace(frames: Frames, length: int) -> Frames:
    """`length` frames, spaced by how much the sound changes rather than by time (trace segmentation)."""
    changes = np.linalg.norm(np.diff(frames, axis=0), axis=1) ** _PACE_POWER
    travelled = np.concatenate([[0], np.cumsum(changes + 1e-6, dtype=np.float64)])
    return frames[np.searchsorted(travelled, np.linspace(0, travelled[-1], length))]


def nearest_by_label(distances: Doubles, labels: Indices) -> Doubles:
    """From the distance to each template (N,), that to the nearest of each label 0, 1, ... (L,)."""
    nearest = np.full(labels.max() + 1, np.inf)
    np.minimum.at(nearest, labels, distances)
    return nearest


def aligned_scatter(takes: Sequence[Frames], labels: Indices) -> tuple[Doubles, int]:
    """The scatter (D, D) of the differences between aligned takes of one label, and their number of frames.

    Each take meets only the two before it, so the work grows with the takes and no faster.
    """
    scatter, frames = np.zeros((takes[0].shape[1],) * 2), 0
    for index, take in enumerate(takes):
        for other in np.flatnonzero(labels[:index] == labels[index])[-2:]:
            path = align(take, takes[other])[1]
            differences = (take[path[:, 0]] - takes[other][path[:, 1]]).astype(np.float64)
            scatter, frames = scatter + differences.T @ differences, frames + len(path)
    return scatter, frames


def inverse_root(covariance: Doubles) -> Doubles:
    """The matrix that whitens without rotating, which suits diagonal Gaussians."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances) @ axes.T)
