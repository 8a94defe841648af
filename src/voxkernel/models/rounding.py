"""Large matrices in a few bits for each entry, by the quantiser of Lloyd (1982) and Max (1960)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Vector, Vectors

_BINS = 8192  # of the histogram that the levels are fitted to
_ITERATIONS = 30
_TINY = 1e-30


@stored("rounded")
@dataclass(frozen=True, eq=False)
class Rounded:
    """An entry is one of the levels, times its row's and its column's scale."""

    planes: NDArray[np.uint8]  # (N, bits, D / 8): each bit of the entries' levels, eight columns to a byte
    levels: Vector  # (2 ** bits,)
    row_scales: Vector  # (N,)
    column_scales: Vector  # (D,)

    @cached_property
    def rows(self) -> Vectors:
        rows = np.empty((len(self.planes), len(self.column_scales)), np.float32)
        for row, planes, scale in zip(rows, self.planes, self.row_scales, strict=True):
            bits = np.unpackbits(planes, axis=1, count=len(row))
            codes = np.bitwise_or.reduce(bits << _places(len(bits)))
            np.multiply((self.levels * scale).take(codes), self.column_scales, out=row)
        return rows


def rounded(rows: Floats, bits: int) -> Rounded:
    """Rows (N, D) in 1 to 8 bits for each entry. Every row keeps its length."""
    column_scales = _root_mean_square(rows.T)
    standard = np.asarray(rows / column_scales, np.float32)
    standard /= _root_mean_square(standard)[:, None]
    levels = _levels(standard, 2**bits)
    edges, planes, row_scales = (levels[1:] + levels[:-1]) / 2, [], []
    for row, entries in zip(rows, standard, strict=True):
        codes = np.searchsorted(edges, entries).astype(np.uint8)
        planes.append(np.packbits(codes >> _places(bits) & 1, axis=1))
        row_scales.append(np.linalg.norm(row) / (np.linalg.norm(levels[codes] * column_scales) + _TINY))
    return Rounded(np.array(planes), levels, np.array(row_scales, np.float32), column_scales)


def _levels(values: Vectors, count: int) -> Vector:
    """Those with the least squared error. They start as dense as the cube root of the values' density."""
    weights, edges = np.histogram(values, _BINS)
    points, spread = (edges[1:] + edges[:-1]) / 2, np.cumsum(np.cbrt(weights))
    levels = np.interp((np.arange(count) + 0.5) / count, spread / spread[-1], points)
    for _ in range(_ITERATIONS):
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, points)
        mass = np.bincount(nearest, weights, count)
        np.divide(np.bincount(nearest, weights * points, count), mass, out=levels, where=mass > 0)
    return np.asarray(levels, np.float32)


def _root_mean_square(rows: Floats) -> Vector:
    return np.asarray(np.sqrt(np.einsum("nd,nd->n", rows, rows) / rows.shape[1]) + _TINY, np.float32)


def _places(bits: int) -> NDArray[np.uint8]:
    return np.arange(bits, dtype=np.uint8)[:, None]
