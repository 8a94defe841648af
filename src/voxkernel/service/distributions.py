"""The scores to expect, from a profile's owner and from strangers, for a recording like this one."""

from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Doubles
from voxkernel.audio.recording import Audio
from voxkernel.scoring.calibration import Calibration
from voxkernel.service.catalog import Catalog
from voxkernel.service.comparison import ONE_PAIR
from voxkernel.service.voices import current_voice, profile_named
from voxkernel.store.database import Store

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


def distributions(store: Store, catalog: Catalog, name: str, audio: Audio) -> Distributions:
    with store.reading() as connection:
        profile = profile_named(connection, name)
        system = catalog.scoring(connection, profile.model).system(profile.system)
        voiceprint = current_voice(connection, profile).voiceprint
    heard = system.observe(audio, lazily=True)
    _, measures = system.extractor.verifier.measure([voiceprint], [heard], ONE_PAIR)
    [(calibration, _)] = system.by_condition(measures)
    return histograms(calibration, measures)


def histograms(calibration: Calibration, measures: Doubles) -> Distributions:
    """For one trial's measures (1, 6)."""
    factor = float(calibration.caution.factor(measures)[0])  # these are expectations, not promises
    raw = np.concatenate([calibration.raw_at_far(rate * factor, measures) for rate in _RATES])
    impostors = calibration.llr(raw, measures), 1 - _RATES  # scores, and the share below each
    raw = np.concatenate([calibration.raw_at_llr(llr, measures) for llr in _LLRS])
    owners = _LLRS, calibration.frr(raw, measures)
    low, high = np.interp(_LEFT_OUT, *impostors[::-1]), np.interp(1 - _LEFT_OUT, *owners[::-1])
    edges = np.linspace(np.floor(low) - 1, np.ceil(high), _BINS + 1)
    shares = (np.diff(np.interp(edges, *curve)) for curve in (impostors, owners))
    return Distributions(*(tuple(values.round(6).tolist()) for values in (edges, *shares)))
