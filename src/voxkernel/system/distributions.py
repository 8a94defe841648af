"""The scores to expect, from a profile's owner and from strangers, for a trial like a given one."""

from dataclasses import dataclass

import numpy as np

from voxkernel.scoring.trials import RawScores
from voxkernel.system.system import System

_BINS = 48
_LEFT_OUT = 0.005  # the share of strangers below the first bin, and of the owner's scores above the last
_LLRS = np.linspace(-10, 60, 281)
_RATES = 1 / (1 + np.exp(np.linspace(-9, 25, 200)))  # falling, from 0.9999


@dataclass(frozen=True)
class Distributions:
    """Histograms from the model's calibration, for this length, noise and channel of speech."""

    edges: tuple[float, ...]  # scores; one more than there are bins
    impostors: tuple[float, ...]  # the share of strangers' scores in each bin
    owners: tuple[float, ...]


def expected_scores(system: System, trial: RawScores) -> Distributions:
    [(calibration, _)] = system.by_condition(trial)
    impostors = (
        calibration.llr(trial, calibration.raw_at_far(_RATES, trial)),
        1 - _RATES,
    )  # and the share below
    owners = _LLRS, calibration.frr(calibration.raw_at_llr(_LLRS, trial), trial)
    low, high = np.interp(_LEFT_OUT, *impostors[::-1]), np.interp(1 - _LEFT_OUT, *owners[::-1])
    edges = np.linspace(np.floor(low) - 1, np.ceil(high), _BINS + 1)
    shares = (np.diff(np.interp(edges, *curve)) for curve in (impostors, owners))
    return Distributions(*(tuple(values.round(6).tolist()) for values in (edges, *shares)))
