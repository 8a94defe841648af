"""Sketches: the few numbers of a cosine's voiceprint that a search needs, so that a crowd is one matrix.

A sketch only chooses candidates. Decisions are made on the voiceprints themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxkernel.arrays import Floats, Indices, Vector, Vectors
from voxkernel.compiling import compiled
from voxkernel.embedders.projection import Quantized, quantize, unit_length
from voxkernel.scoring.trials import RawScores
from voxkernel.system.peers import can_have_peers
from voxkernel.verifiers.cosine import vector_sum_of
from voxkernel.verifiers.fused import Fused, Observation, Voiceprint, having
from voxkernel.verifiers.normalized import Normalized
from voxkernel.verifiers.protocol import Batch

# Stores hold this layout: for each side of the voiceprint, these figures and then its direction.
_FLOAT = np.dtype("<f4")
_FIGURES = 9
_FIRST, _LAST, _SECONDS, _SNR_DB, _NARROWBAND, _SHIFT, _GROUP, _MEAN, _DEVIATION = range(_FIGURES)
_NEAREST = 128  # of each set of sketches, the fewest whose cosines are normalised
_CALIBRATED = 512  # of all those, the fewest that are given back


def can_use_sketches(fused: Fused) -> bool:
    return len(fused.parts) == 1 and can_have_peers(fused)


def sketch(voiceprint: Voiceprint) -> bytes | None:
    """None unless the voiceprint is one vector."""
    rows = []
    for side in voiceprint.sides:
        part, *others = side.parts.values()
        if others or not (summed := vector_sum_of(part)):
            return None
        place = side is voiceprint.sides[0], side is voiceprint.sides[-1]
        quality = side.quality.seconds, side.quality.snr_db, side.quality.narrowband
        norm = getattr(part, "group", 0), *getattr(part, "moments", (0, 1))
        rows.append(np.concatenate([[*place, *quality, side.shift, *norm], unit_length(summed.sum)]))
    return np.array(rows, _FLOAT).tobytes()


@dataclass(frozen=True, eq=False)
class Sketches:
    """Of a few thousand people, with a row for each side of a voiceprint."""

    people: Indices  # (N,)
    figures: Floats  # (N, 9)
    directions: Vectors | Quantized  # (N, D)
    spare: tuple[Indices, Indices]  # the rows that do not serve a wideband test, and a telephone one

    @classmethod
    def of(cls, people: Indices, sketches: Sequence[bytes], *, rounded: bool = False) -> Sketches:
        """`rounded` to a byte an entry, a crowd is read four times as fast, but numba must be loaded."""
        first = np.frombuffer(sketches[0], _FLOAT)
        width = len(first) if first[_LAST] else len(first) // 2
        rows = np.frombuffer(b"".join(sketches), _FLOAT).reshape(-1, width)
        spare = np.flatnonzero(rows[:, _FIRST] == 0), np.flatnonzero(rows[:, _LAST] == 0)
        owners = np.cumsum(rows[:, _FIRST] > 0) - 1
        directions = rows[:, _FIGURES:].copy()
        return cls(
            people[owners], rows[:, :_FIGURES].copy(), quantize(directions) if rounded else directions, spare
        )

    def nearest(self, direction: Vector, narrowband: bool, count: int) -> tuple[Indices, Floats, Floats]:
        """The people, figures and cosines of the `count` rows with the highest cosines."""
        rows, spare = self.directions, self.spare[narrowband]
        cosines = (
            _products(rows.codes, direction) * rows.steps if isinstance(rows, Quantized) else rows @ direction
        )
        cosines[spare] = -np.inf
        at = highest(cosines, min(count, len(cosines) - len(spare)))
        return self.people[at], self.figures[at], cosines[at]


def shortlist(
    crowd: Sequence[Sketches], fused: Fused, tests: Batch[Observation], test: int, count: int
) -> tuple[Indices, RawScores]:
    """Many times `count` people who score high against one test, and what `Fused.measure` gives for them."""
    [(name, part)], quality = fused.parts.items(), tests[test].quality
    observed, _ = having(tests, name)
    summed = vector_sum_of(observed[test])
    assert summed  # as `can_use_sketches` saw
    direction = unit_length(summed.sum).astype(np.float32)
    near = (each.nearest(direction, bool(quality.narrowband), max(_NEAREST, 4 * count)) for each in crowd)
    people, figures, raw = map(np.concatenate, zip(*near, strict=True))
    if isinstance(norm := getattr(part.verifier, "normalized", part.verifier), Normalized):
        raw = norm.normalize(raw, figures[:, _MEAN:], figures[:, _GROUP].astype(np.intp), observed, test)
    weights = np.array(part.weights)[figures[:, _NARROWBAND].astype(np.intp) + quality.narrowband]
    raw = weights * (raw if part.ceiling is None else np.minimum(raw, part.ceiling)) - figures[:, _SHIFT]
    at = highest(raw, max(_CALIBRATED, 4 * count))
    tested = {_SECONDS: quality.seconds, _SNR_DB: quality.snr_db, _NARROWBAND: quality.narrowband}
    seconds, snr_db, narrowband = (
        np.column_stack([figures[at, column], np.full(len(at), value, float)])
        for column, value in tested.items()
    )
    return people[at], RawScores(raw[at], seconds, snr_db, narrowband > 0, np.zeros(len(at)))


@compiled(fastmath=True)
def _products(codes: NDArray[np.int8], vector: Vector) -> Vector:
    """`codes @ vector`, without a copy of the codes as floats."""
    products = np.empty(len(codes), np.float32)
    for row in range(len(codes)):
        total = np.float32(0)
        for column in range(len(vector)):
            total += np.float32(codes[row, column]) * vector[column]
        products[row] = total
    return products


def highest(values: Floats, count: int) -> Indices:
    """The places of the `count` highest, or of all, in any order."""
    count = min(count, len(values))
    return np.argpartition(values, -count)[-count:]
