"""The generalised linear discriminant sequence kernel, with a diagonal correlation. Campbell (2002)."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Indices, Vector
from voxkernel.compiling import compiled
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import CorpusTooSmall

BLOCK_FRAMES = 256
FLOAT32_FRAMES = 4096  # summed in single precision before they join the total


def sum_monomials(frames: Frames, order: int) -> Doubles:
    """Every monomial of degree 0 to `order` (at most 3), summed over frames (T, D) -> (C(D + order, order),).

    They come by degree and then lexicographically, so the first is T. They are the products of
    `order` entries of y = (1, x): one matrix product of pairs of entries with y sums them all,
    and no frame is ever expanded.
    """
    size = frames.shape[1] + 1
    pairs, cells = _layout(size, order)
    total, buffer = np.zeros(len(cells)), np.empty(len(pairs) * BLOCK_FRAMES, np.float32)
    for run in np.split(frames, range(FLOAT32_FRAMES, len(frames), FLOAT32_FRAMES)):
        sums = np.zeros((len(pairs), size), np.float32)
        for start in range(0, len(run), BLOCK_FRAMES):
            block = run[start : start + BLOCK_FRAMES]
            y = np.ones((size, len(block)), np.float32)
            y[1:] = block.T
            products = buffer[: len(pairs) * len(block)].reshape(len(pairs), -1)
            _multiply_rows(y, pairs, products)
            sums += products @ y.T
        total += sums.take(cells)
    return total


@cache
def _layout(size: int, order: int) -> tuple[Indices, Indices]:
    """The pairs of y's entries to multiply (pairs, 2), and each monomial's flat index in (pairs, size).

    Of any three entries two lie in the same half of y, so pairs within a half are enough.
    """
    i, j, k = np.ogrid[: size if order == 3 else 1, : size if order > 1 else 1, :size]
    i, j, k = np.nonzero((i <= j) & (j <= k))
    upper = (j >= size // 2) & (order == 3)
    codes, rows = np.unique(np.where(upper, j * size + k, i * size + j), return_inverse=True)
    return np.column_stack(np.divmod(codes, size)), rows * size + np.where(upper, i, k)


@compiled()
def _multiply_rows(y: Floats, pairs: Indices, products: Floats) -> None:
    for row in range(len(pairs)):
        first, second = y[pairs[row, 0]], y[pairs[row, 1]]
        for t in range(len(first)):
            products[row, t] = first[t] * second[t]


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
