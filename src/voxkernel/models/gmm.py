"""Gaussian mixtures with diagonal covariances: likelihoods, sufficient statistics and MAP adaptation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Indices
from voxkernel.compiling import compiled

BLOCK_FRAMES = 512
BEAM = 9.0  # a component this far below a frame's best (a posterior near 1e-4) gets none of that frame


@stored("gmm")
@dataclass(frozen=True, eq=False)
class DiagGmm:
    weights: Doubles  # (C,), positive, sums to 1
    means: Doubles  # (C, D)
    variances: Doubles  # (C, D), floored

    @cached_property
    def _quadratic_form(self) -> tuple[Floats, Floats]:
        """A centre (D,), and the matrix (2D + 1, C) that takes [1, y, y*y] to log w_c N(x | c).

        y is x less the centre, which keeps float32 from cancelling large terms.
        """
        centre = (self.weights @ self.means).astype(np.float32)
        means, precisions = self.means - centre, 1 / self.variances
        spread = (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(axis=1)
        form = np.vstack([np.log(self.weights) - spread / 2, (means * precisions).T, -precisions.T / 2])
        return centre, np.ascontiguousarray(form, np.float32)


@stored("gmm-stats")
@dataclass(frozen=True, eq=False)
class Stats:
    """Sums over frames. Those gathered under one mixture add."""

    count: Doubles  # (C,) of posteriors
    first: Doubles  # (C, D) of posterior * x
    second: Doubles  # (C, D) of posterior * x**2, or (C, 0) when they were not asked for

    def __add__(self, other: Stats) -> Stats:
        return Stats(self.count + other.count, self.first + other.first, self.second + other.second)

    def __mul__(self, weight: float) -> Stats:
        return Stats(self.count * weight, self.first * weight, self.second * weight)


def accumulate(gmm: DiagGmm, frames: Frames, *, second: bool = True) -> Stats:
    """The statistics of frames (T, D). MAP adaptation of means needs no `second`, and is quicker without."""
    components, features = gmm.means.shape
    count, sums = np.zeros(components), np.zeros((components, 2 * features if second else features))
    for rows, joint in _joint_blocks(gmm, frames):
        x = np.array(frames[rows], np.float32, order="C")
        _add_near_best(joint, joint.max(axis=1), x, count, sums)
    return Stats(count, sums[:, :features], sums[:, features:])


def map_adapt(ubm: DiagGmm, stats: Stats, *, relevance: float) -> DiagGmm:
    """Adapt the means only: (F_c + r mu_c) / (n_c + r). Reynolds, Quatieri & Dunn (2000)."""
    return replace(ubm, means=(stats.first + relevance * ubm.means) / (stats.count[:, None] + relevance))


def log_likelihoods(gmm: DiagGmm, frames: Frames) -> Doubles:
    """log p(x_t) for each frame (T,), over every component."""
    result = np.empty(len(frames))
    for rows, joint in _joint_blocks(gmm, frames):
        result[rows] = _log_sum_exp(joint)
    return result


def top_components(gmm: DiagGmm, frames: Frames, k: int) -> Indices:
    """Each frame's k likeliest components, best first (T, min(k, C))."""
    top = np.empty((len(frames), min(k, len(gmm.weights))), np.intp)
    for rows, joint in _joint_blocks(gmm, frames):
        for rank in range(top.shape[1]):
            top[rows, rank] = best = joint.argmax(axis=1)
            joint[np.arange(len(joint)), best] = -np.inf
    return top


def _expanded(frames: Frames, centre: Floats) -> Floats:
    y = np.asarray(frames - centre, np.float32)
    return np.hstack([np.ones((len(y), 1), np.float32), y, y * y])


def _joint_blocks(gmm: DiagGmm, frames: Frames) -> Iterator[tuple[slice, Floats]]:
    """log w_c N(x_t | c) for a few rows at a time (rows, C). Each block overwrites the last."""
    centre, form = gmm._quadratic_form
    joint = np.empty((min(len(frames), BLOCK_FRAMES), form.shape[1]), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        rows = slice(start, start + BLOCK_FRAMES)
        yield rows, np.matmul(_expanded(frames[rows], centre), form, out=joint[: len(frames) - start])


def _log_sum_exp(joint: Floats) -> Floats:
    best = joint.max(axis=1)
    relative = np.maximum(joint - best[:, None], -80)  # denormal results are slow
    return np.asarray(best + np.log(np.exp(relative, out=relative).sum(axis=1)))


@compiled(fastmath={"contract"}, error_model="numpy")
def _add_near_best(joint: Floats, best: Floats, x: Frames, count: Doubles, sums: Doubles) -> None:
    """Add each frame to the components within the beam; its squares too, if `sums` has room."""
    features, size = x.shape[1], (len(count) + 7) // 8 * 8
    flags, share = np.zeros(size, np.uint8), np.empty(size, np.float32)
    octets, busy, near = flags.view(np.uint64), np.empty(size, np.uint32), np.empty(size, np.uint32)
    for t in range(len(joint)):
        # Few are near: flag them with vector compares, then search only the groups of eight with a flag.
        limit, groups, found = best[t] - np.float32(BEAM), 0, 0
        for c in range(joint.shape[1]):
            flags[c] = joint[t, c] >= limit
        for i in range(len(octets)):
            busy[np.uintp(groups)] = 8 * i
            groups += octets[i] != 0
        for i in range(groups):
            first = busy[i]
            for k in range(8):
                near[np.uintp(found)] = first + k
                found += flags[np.uintp(first + k)]
        total = 0.0
        for i in range(found):
            share[i] = np.exp(joint[t, near[i]] - best[t])
            total += share[i]
        for i in range(found):
            c, posterior = near[i], share[i] / total
            count[c] += posterior
            for d in range(features):
                sums[c, d] += posterior * x[t, d]
            squares = sums[c, features:]
            for d in range(len(squares)):
                squares[d] += posterior * x[t, d] * x[t, d]
