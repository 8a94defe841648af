"""Whether speech has been through a telephone, whatever rate it was saved at afterwards."""

import numpy as np

from voxkernel.arrays import Frames, Mask
from voxkernel.frontend.bands import band
from voxkernel.frontend.runs import decibels, smooth

_EDGES = range(band(3400), band(5400))  # from a telephone's cut-off to that of an 11.025 kHz file
_SLOPE_BANDS = 3  # the room that a low-pass filter is given to fall in
_TOP = band(7200)
_HISS_DB = 4.0  # a band that varies less than this while someone speaks is only noise
_SENTENCE_FRAMES = 120
# The drop that proves a cut-off: (over live treble, over hiss). One word may have no fricative to fill
# the treble, so it takes more.
_SENTENCE_CLIFFS_DB = (33.0, 13.0)
_WORD_CLIFFS_DB = (48.0, 33.0)


def is_narrowband(powers: Frames, mask: Mask) -> bool:
    """A dull microphone slopes; a band limit is a cliff, with nothing above it or only steady hiss."""
    if powers.shape[1] < _TOP:
        return True
    speech = powers[mask]
    if not len(speech):
        return False
    levels = decibels(speech.mean(axis=0)[:_TOP]).tolist()
    cliff, foot = max(
        ((levels[at - 2] + levels[at - 1]) / 2 - max(levels[at + _SLOPE_BANDS :]), at + _SLOPE_BANDS)
        for at in _EDGES
    )
    over_live, over_hiss = _SENTENCE_CLIFFS_DB if len(speech) >= _SENTENCE_FRAMES else _WORD_CLIFFS_DB
    if cliff <= over_hiss:
        return False
    usual, loud = np.quantile(decibels(smooth(speech[:, foot : foot + 4].sum(axis=1))), [0.3, 0.98])
    return bool(cliff > over_live or loud - usual < _HISS_DB)
