"""Where the rows of a track are compared: a two-covariance model of the voices within one recording.

One voice wanders by 1 a row in every direction, and a little more from turn to turn; voices differ by
`variances`. `tools/train_diarizer.py` fits it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from voxkernel import archive
from voxkernel.arrays import Floats, Vectors
from voxkernel.diarization.tracks import describe
from voxkernel.embedders.onnx import EMBEDDED
from voxkernel.frontend.speech import Speech

SPACES = EMBEDDED.with_name("diarizer.vox")
_TURN_VARIANCE = 0.07  # so however long a turn is, it says no more than 14 independent rows
_DRIFT_VARIANCE = 0.01  # and all of a talker's turns no more than 100


def turn_weights(lengths: Floats) -> Floats:
    """What the means of turns of so many rows are worth, in independent rows."""
    return 1 / (_TURN_VARIANCE + 1 / lengths)


@archive.stored("talker-space")
@dataclass(frozen=True, eq=False)
class TalkerSpace:
    narrowband: bool
    transform: Floats  # (D, K)
    variances: Floats  # (K,), between voices

    def track(self, speech: Speech) -> Vectors:
        """(rows, K)"""
        return np.asarray(describe(speech, narrowband=self.narrowband) @ self.transform)

    def evidence(self, weights: Floats, sums: Floats) -> Floats:
        """That centred rows are of one voice: the log marginal likelihood, less what every grouping shares.

        `weights` (N,) counts the rows in each of the `sums` (N, K).
        """
        spread = self.variances * weights[:, None]
        return np.asarray((self.variances * sums**2 / (1 + spread) - np.log1p(spread)).sum(axis=1) / 2)

    def joining(self, weights: Floats, sums: Floats, one: int) -> Floats:
        """For each of these talkers, the log likelihood ratio that they and talker `one` are the same."""
        kept = 1 / (1 + weights * _DRIFT_VARIANCE)
        weights, sums = weights * kept, sums * kept[:, None]
        apart = self.evidence(weights, sums)
        together = self.evidence(weights + weights[one], sums + sums[one])
        return np.asarray(together - apart - apart[one])

    def row_scores(self, rows: Floats, weights: Floats, sums: Floats) -> Floats:
        """Each row's expected log likelihood under each talker, as in VBx (Landini et al. 2022)."""
        doubt = self.variances / (1 + self.variances * weights[:, None])
        means = sums * doubt
        return np.asarray(rows @ means.T - (means**2 + doubt).sum(axis=1) / 2)

    def likeness(self, rows: Floats, weights: Floats, means: Floats) -> Floats:
        """The log likelihood ratio that one turn's rows are of each of these talkers.

        It rests on differences alone, so it serves a stream, whose centre is not yet known.
        """
        noise = (1 / weights + _DRIFT_VARIANCE + 1 / turn_weights(np.array([len(rows)])))[:, None]
        apart, squares = noise + 2 * self.variances, (means - rows.mean(axis=0)) ** 2
        return np.asarray((np.log(apart / noise) - squares * (1 / noise - 1 / apart)).sum(axis=1) / 2)


@cache
def talker_space(narrowband: bool) -> TalkerSpace:
    spaces: tuple[TalkerSpace, ...] = archive.unpack(SPACES.read_bytes(), tuple, source=str(SPACES))
    return next(space for space in spaces if space.narrowband == narrowband)
