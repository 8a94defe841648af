"""Matrices kept in a byte an entry, for model files that must stay small."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Vector, Vectors


@stored("quantized")
@dataclass(frozen=True, eq=False)
class Quantized:
    codes: NDArray[np.int8]  # (N, D)
    steps: Vector  # (N,), what one unit of a row's codes is worth

    @cached_property
    def rows(self) -> Vectors:
        return self.codes * self.steps[:, None]


def quantize(rows: Floats) -> Quantized:
    """Round each row (N, D) to 255 levels that span its largest entry."""
    steps = (np.maximum(np.abs(rows).max(axis=1), 1e-30) / 127).astype(np.float32)
    return Quantized(np.round(rows / steps[:, None]).astype(np.int8), steps)
