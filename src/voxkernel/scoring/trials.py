"""Trials after scoring and before calibration: a raw score each, and the quality of both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Doubles, Indices, Mask, Pairs, Scores

MICROPHONE, CROSSED, TELEPHONE = range(3)  # a trial's condition is its number of telephone sides


@dataclass(frozen=True, eq=False)
class RawScores:
    """One row for each trial. In the quality arrays (N, 2), the enrolment comes first and the test second."""

    raw: Scores
    seconds: Doubles  # of speech
    snr_db: Doubles
    narrowband: Mask
    least_far: Doubles  # (N,): no smaller false-accept rate can be held on this trial; nearly always 0

    @classmethod
    def joined(cls, parts: Sequence[RawScores], order: Indices | None = None) -> RawScores:
        """The parts end to end; with `order`, each row goes to the position that it names."""
        empty = cls(np.empty(0), np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 2), bool), np.empty(0))
        whole = cls(*(np.concatenate([vars(part)[name] for part in (empty, *parts)]) for name in vars(empty)))
        return whole if order is None else whole[np.argsort(order)]

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, rows: Indices | Mask | slice) -> RawScores:
        return RawScores(*(column[rows] for column in vars(self).values()))

    @property
    def conditions(self) -> Indices:
        return np.asarray(self.narrowband.sum(axis=1), np.intp)


@dataclass(frozen=True, eq=False)
class LabelledScores:
    """Trials to calibrate on."""

    scores: RawScores
    targets: Mask  # whether both sides are one person
    speakers: Pairs  # a number for who speaks on each side
    populations: Indices  # a number for the kind of people that they are, such as one corpus's women

    def __getitem__(self, rows: Indices | Mask) -> LabelledScores:
        return LabelledScores(*(column[rows] for column in vars(self).values()))

    @property
    def speaker_pairs(self) -> int:
        """The distinct pairs of people, in either order, who meet in non-target trials."""
        pairs = self.speakers[~self.targets]
        return len(np.unique(pairs.min(axis=1) * (pairs.max(initial=0) + 1) + pairs.max(axis=1)))
