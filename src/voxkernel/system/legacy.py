"""What keeps profiles made by 0.1.0 usable, and safe.

Their models score the channel as well as the voice, and their thresholds were fitted where strangers never
shared it. So a match counts only if it is far beyond doubt, holds in the telephone band too, and cannot be
owed to a sound in the background. docs/accuracy.md has the rates that result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Frames, Pairs, Vector
from voxkernel.embedders.covariance import lowest_columns
from voxkernel.scoring.trials import CROSSED, MICROPHONE, TELEPHONE, RawScores
from voxkernel.verifiers.fused import Observation, Voiceprint

if TYPE_CHECKING:
    from voxkernel.system.system import System

_STRICTER = 100  # than the rate asked for
_STRICTER_IN_BAND = 10  # for the match in the telephone band; a call, which has no other, must meet both
_QUIET_DB = 28  # the signal-to-noise ratio that one side at least must have


def stricter_rate(far: Doubles, trials: RawScores) -> Doubles:
    """What to ask of an outdated calibration, for `far` to hold."""
    return far / _STRICTER / np.where(trials.conditions == TELEPHONE, _STRICTER_IN_BAND, 1)


def least_far(
    system: System,
    voiceprints: Sequence[Voiceprint],
    observations: Sequence[Observation],
    pairs: Pairs,
    trials: RawScores,
) -> Doubles:
    """The smallest false-accept rate that each trial can be trusted at, whatever its score."""
    rates, wide = np.zeros(len(trials)), trials.conditions == MICROPHONE
    if calibration := system.calibrations[CROSSED]:
        calls = [replace(each, quality=replace(each.quality, narrowband=True)) for each in observations]
        in_band = system.extractor.verifier.measure(voiceprints, calls, pairs[wide])
        rates[wide] = _STRICTER_IN_BAND * calibration.far(in_band.raw, in_band)
    return np.where(trials.snr_db.max(axis=1) < _QUIET_DB, 1.0, rates)


@stored("surroundings")
@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """An embedder in 0.1.0's embedded model: the mean of the frames with the least energy."""

    features: tuple[int, ...]  # how many static features, deltas and double deltas
    share: float = 0.1  # of the frames

    def embed(self, frames: Frames) -> Vector:
        columns = lowest_columns(frames.shape[1], self.features)
        quietest = np.argsort(frames[:, columns[0]], kind="stable")[: math.ceil(self.share * len(frames))]
        return np.asarray(frames[quietest].mean(axis=0)[columns], np.float32)
