"""The generalised linear discriminant sequence kernel, with a diagonal correlation. Campbell (2002)."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Indices, Vector
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import CorpusTooSmall

BLOCK_FRAMES = 512


def sum_monomials(frames: Frames, order: int) -> Doubles:
    """Every monomial of degree 0 to `order` (at most 3), summed over frames (T, D) -> (C(D + order, order),).

    They come by degree and then lexicographically, so the first is T. They are the products of
    `order` entries of y = (1, x), and matrix products sum them with no frame ever expanded.
    """
    size = frames.shape[1] + 1
    total = _sum_products(np.ones((size, 0), np.float32), order).astype(np.float64)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        y = np.ones((size, len(block)), np.float32)
        y[1:] = block.T
        total += _sum_products(y, order)
    return total[_lexicographic(size)] if order == 3 else total


def _sum_products(y: Floats, order: int) -> Floats:
    """The sums over columns of y_i, of y_i y_j, or of y_i y_j y_k, with i <= j <= k; the last by j, i, k."""
    if order == 1:
        return np.asarray(y.sum(axis=1))
    if order == 2:
        return np.asarray((y @ y.T)[np.triu_indices(len(y))])
    blocks = []
    for j, middle in enumerate(y):
        low, high = y[: j + 1], y[j:]
        blocks.append((low * middle) @ high.T if len(low) < len(high) else low @ (high * middle).T)
    return np.concatenate(blocks, axis=None)


@cache
def _lexicographic(size: int) -> Indices:
    first_factors = [np.repeat(np.arange(j + 1), size - j) for j in range(size)]
    return np.argsort(np.concatenate(first_factors), kind="stable")


@stored("glds-embedder")
@dataclass(frozen=True, eq=False)
class GldsEmbedder:
    order: int
    rms: Vector  # of each monomial over the background's frames

    def embed(self, frames: Frames) -> Vector:
        """The mean of each monomial but the constant, over its background root mean square."""
        sums = sum_monomials(frames, self.order)
        return np.asarray(sums[1:] / (max(sums[0], 1) * self.rms), np.float32)


@stored("glds")
@dataclass(frozen=True, kw_only=True)
class GldsSettings:
    order: Literal[1, 2, 3] = 3

    def __post_init__(self) -> None:
        if self.order not in (1, 2, 3):
            raise ValueError("order must be 1, 2 or 3")

    def train(self, data: TrainingFrames) -> GldsEmbedder:
        sums = sum(data.each(partial(_sum_squared_monomials, self.order)), np.zeros(1))
        if not sums[0]:
            raise CorpusTooSmall("There is no speech to scale the GLDS monomials by. Add recordings.")
        rms = np.sqrt(sums[1:] / sums[0]).astype(np.float32)
        return GldsEmbedder(self.order, np.where(rms > 0, rms, np.float32(1)))


def _sum_squared_monomials(order: int, frames: Frames) -> Doubles:
    return sum_monomials(frames * frames, order)
