"""A real FFT of many frames at once, each in its own SIMD lane.

Library FFTs take a frame, or a few, at a time, and then cost more than the rest of the front end.
A frame is a polynomial, and its spectrum is its remainders by z - w for the roots of unity w. Each
butterfly splits a remainder by z**2n - w**2 into those by z**n - w and z**n + w, in place.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from voxkernel.arrays import Floats, Indices
from voxkernel.compiling import compiled


class Plan(NamedTuple):
    """The steps of one size of transform. Rows are those of the array (size, lanes) that it works in."""

    butterflies: Indices  # (steps, 4): the first real and imaginary rows, rows to the other half, and n
    roots: Floats  # (steps, 2): the cosine and sine of w
    bins: Indices  # (size / 2, 2): the rows left holding each bin's two parts; bin 0 is not computed


@cache
def plan(size: int) -> Plan:
    """For a power of two. Steps go depth first, so most find their rows in the nearest cache."""
    steps: list[tuple[int, int, int, int, float]] = []
    bins = np.zeros((size // 2, 2), np.intp)

    def split(real: int, imaginary: int, length: int, turns: float) -> None:
        if length == 1:
            bins[round(min(turns, 1 - turns) * size)] = real, imaginary
            return
        n = length // 2
        steps.append((real, imaginary, n, n, turns / 2))
        split(real, imaginary, n, turns / 2)
        split(real + n, imaginary + n, n, turns / 2 + 0.5)

    # A real remainder by z**4n - 1 splits into real ones by z**2n - 1 and z**2n + 1. The two halves
    # of the second are the parts of the remainder by z**n - i; that by z**n + i is only its conjugate.
    n = size // 4
    while n:
        steps.append((0, n, 2 * n, n, 0))
        split(2 * n, 3 * n, n, 0.25)
        n //= 2
    table = np.array(steps)
    angles = 2 * np.pi * table[:, 4]
    roots = np.column_stack([np.cos(angles), np.sin(angles)])
    return Plan(table[:, :4].astype(np.intp), roots.astype(np.float32), bins)


@compiled(fastmath=True)
def transform(values: Floats, lanes: int, butterflies: Indices, roots: Floats) -> None:
    """Run a plan in place on `values`, an array (size, lanes) made flat."""
    for step in range(len(butterflies)):
        real, imaginary = butterflies[step, 0] * lanes, butterflies[step, 1] * lanes
        apart, cosine, sine = butterflies[step, 2] * lanes, roots[step, 0], roots[step, 1]
        a, b, c, d = values[real:], values[imaginary:], values[real + apart :], values[imaginary + apart :]
        for i in range(butterflies[step, 3] * lanes):
            p, q = a[i], b[i]
            x, y = cosine * c[i] - sine * d[i], sine * c[i] + cosine * d[i]
            a[i], b[i], c[i], d[i] = p + x, q + y, p - x, q - y
