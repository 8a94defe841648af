"""Dynamic time warping, of one sequence against many at once.

The cost of a pair of frames is their distance. Steps are symmetric (Sakoe & Chiba 1978): a diagonal
step counts twice, so every path weighs len(a) + len(b), and a result is a mean cost for a frame.
There is no band and no limit on the slope: any two lengths align.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.compiling import compiled

LANES = 16  # templates that go through the recursion side by side, in SIMD registers
_BLOCK_CELLS = 1 << 16  # frame costs held at a time: they stay in the cache

type _Singles = NDArray[np.float32]
# Turns squared distances between frames into squared distances in a frame kernel's space, in place.
type Induce = Callable[[_Singles], None]


class TemplateBank:
    """Sequences laid out so that others can be warped against all of them quickly."""

    def __init__(self, templates: Sequence[Frames], induce: Induce | None = None) -> None:
        self.templates = tuple(templates)
        self._induce = induce
        self._lengths = np.array([len(_checked(template)) for template in templates], dtype=np.intp)
        order = np.argsort(self._lengths, kind="stable")  # neighbours in length need little padding
        self._groups = [order[first : first + LANES] for first in range(0, len(order), LANES)]
        self._columns = [_interleave([templates[index] for index in group]) for group in self._groups]

    def __len__(self) -> int:
        return len(self._lengths)

    def distances(self, frames: Frames) -> Doubles:
        """The distance of frames (T, D) to each template -> (N,)."""
        return self._distances(frames, len(self._groups))

    def pairwise(self) -> Doubles:
        """The symmetric table of distances among the templates themselves -> (N, N)."""
        table = np.empty((len(self), len(self)))
        for number, group in enumerate(self._groups, start=1):
            done = np.concatenate(self._groups[:number])
            for index in group:
                table[index, done] = table[done, index] = self._distances(self.templates[index], number)[done]
        np.fill_diagonal(table, 0.0)
        return table

    def _distances(self, frames: Frames, groups: int) -> Doubles:
        rows = _rows(_checked(frames))
        totals = np.zeros(len(self))
        for group, columns in zip(self._groups[:groups], self._columns, strict=False):
            ends = _last_row(rows, columns, self._induce).reshape(-1, LANES)
            totals[group] = ends[self._lengths[group], np.arange(len(group))]
        return totals / (self._lengths + len(frames))


def align(a: Frames, b: Frames, induce: Induce | None = None) -> tuple[float, Indices]:
    """The distance, and the best path (P, 2) of frame numbers in `a` and `b`, from corner to corner."""
    squared = _rows(_checked(a)) @ _columns(_checked(b)).T
    if induce is not None:
        induce(squared)
    total, path = _best_path(np.sqrt(np.maximum(squared, 0)))
    return total / (len(a) + len(b)), path


def _checked(frames: Frames) -> Frames:
    if frames.ndim != 2 or not frames.size or not np.isfinite(frames).all():
        raise ValueError(f"a sequence is a finite, non-empty (frames, features) array; got {frames.shape}")
    return frames


def _rows(frames: Frames) -> _Singles:
    """[-2x, |x|^2, 1]: its product with `_columns(y)` is |x - y|^2."""
    rows = np.ones((len(frames), frames.shape[1] + 2), dtype=np.float32)
    rows[:, :-2], rows[:, -2] = -2 * frames, np.einsum("td,td->t", frames, frames)
    return rows


def _columns(frames: Frames) -> _Singles:
    """[y, 1, |y|^2]."""
    columns = np.ones((len(frames), frames.shape[1] + 2), dtype=np.float32)
    columns[:, :-2], columns[:, -1] = frames, np.einsum("td,td->t", frames, frames)
    return columns


def _interleave(templates: Sequence[Frames]) -> _Singles:
    """(D + 2, longest * LANES): frame 0 of every template, then frame 1, ...; padded with zeros."""
    packed = np.zeros((templates[0].shape[1] + 2, max(map(len, templates)), LANES), dtype=np.float32)
    for lane, template in enumerate(templates):
        packed[:, : len(template), lane] = _columns(template).T
    return packed.reshape(len(packed), -1)


def _last_row(rows: _Singles, columns: _Singles, induce: Induce | None) -> _Singles:
    """The last row of the lanes' tables of totals, after a column that stands for the start."""
    totals = np.full((2, columns.shape[1] + LANES), np.inf, dtype=np.float32)
    totals[0, :LANES] = 0.0
    step = 2 * max(1, _BLOCK_CELLS // (2 * columns.shape[1]))  # even: each block starts from totals[0]
    for first in range(0, len(rows), step):
        squared = rows[first : first + step] @ columns
        if induce is not None:
            induce(squared)
        _advance(squared, totals)
    last: _Singles = totals[len(rows) % 2]
    return last


# "nnan" and "nsz" let `min` be one vector instruction; infinities are still honoured.
@compiled(fastmath={"nnan", "nsz"}, error_model="numpy")
def _advance(squared: _Singles, totals: _Singles) -> None:
    """One row of the recursion for each row of costs; the two rows of `totals` take turns."""
    for i in range(len(squared)):
        costs, above, row = squared[i], totals[i % 2], totals[1 - i % 2]
        row[:LANES] = np.inf
        for k in range(len(costs)):  # the cell to the left is LANES away, so the loop vectorises
            cost = np.sqrt(abs(costs[k]))
            row[k + LANES] = cost + min(above[k] + cost, above[k + LANES], row[k])


@compiled()
def _best_path(costs: _Singles) -> tuple[float, Indices]:
    i, j = costs.shape
    totals = np.full((i + 1, j + 1), np.inf)
    totals[0, 0] = 0.0
    for row in range(i):
        for column in range(j):
            cost = costs[row, column]
            best = min(totals[row, column] + cost, totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = cost + best
    total = float(totals[i, j])
    path = np.empty((i + j, 2), dtype=np.intp)
    first = len(path)
    while i > 0 and j > 0:
        first -= 1
        path[first, 0], path[first, 1] = i - 1, j - 1
        if totals[i - 1, j - 1] + costs[i - 1, j - 1] <= min(totals[i - 1, j], totals[i, j - 1]):
            i, j = i - 1, j - 1
        elif totals[i - 1, j] <= totals[i, j - 1]:
            i -= 1
        else:
            j -= 1
    return total, path[first:]
