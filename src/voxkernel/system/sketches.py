"""Sketches: the few numbers of a cosine's voiceprint that a search needs, so that a crowd is one matrix.

A sketch only chooses candidates. Decisions are made on the voiceprints themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Doubles, Indices, Mask, Scores, Vectors
from voxkernel.embedders.projection import unit_length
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
    """Of several voiceprints, with a row for each side."""

    owners: Indices  # (N,): the place of each row's voiceprint
    figures: Doubles  # (N, 9), in column order
    directions: Vectors  # (N, D)

    @classmethod
    def of(cls, sketches: Sequence[bytes]) -> Sketches:
        first = np.frombuffer(sketches[0], _FLOAT)
        width = len(first) if first[_LAST] else len(first) // 2
        rows = np.frombuffer(b"".join(sketches), _FLOAT).reshape(-1, width)
        owners = np.cumsum(rows[:, _FIRST] > 0) - 1
        return cls(owners, np.asfortranarray(rows[:, :_FIGURES], np.float64), rows[:, _FIGURES:].copy())

    def closest(
        self, fused: Fused, tests: Batch[Observation], test: int, count: int
    ) -> tuple[Indices, RawScores]:
        """The places of the `count` voiceprints with the highest raw scores against one test, and those."""
        quality = tests[test].quality
        serves: Mask = self.figures[:, _LAST if quality.narrowband else _FIRST] > 0
        raw = np.where(serves, self._raw(fused, tests, test), -np.inf)
        count = min(count, int(self.owners[-1]) + 1)
        at = np.argpartition(raw, -count)[-count:]
        seconds, snr_db, narrowband = (
            np.column_stack([self.figures[at, column], np.full(count, tested)])
            for column, tested in (
                (_SECONDS, quality.seconds),
                (_SNR_DB, quality.snr_db),
                (_NARROWBAND, quality.narrowband),
            )
        )
        return self.owners[at], RawScores(raw[at], seconds, snr_db, narrowband > 0, np.zeros(count))

    def _raw(self, fused: Fused, tests: Batch[Observation], test: int) -> Scores:
        """What `Fused.measure` gives for each row, to single precision."""
        [(name, part)] = fused.parts.items()
        observed, _ = having(tests, name)
        summed = vector_sum_of(observed[test])
        assert summed  # as `can_use_sketches` saw
        raw = np.asarray(self.directions @ unit_length(summed.sum).astype(np.float32), np.float64)
        if isinstance(norm := getattr(part.verifier, "normalized", part.verifier), Normalized):
            groups = self.figures[:, _GROUP].astype(np.intp)
            raw = norm.normalize(raw, self.figures[:, _MEAN:], groups, observed, test)
        conditions = self.figures[:, _NARROWBAND].astype(np.intp) + tests[test].quality.narrowband
        weighted = np.array(part.weights)[conditions] * raw.clip(max=part.ceiling)
        return np.asarray(weighted - self.figures[:, _SHIFT])
