"""Know a recording again after it was re-encoded, resampled, trimmed or made louder.

The bits are those of Haitsma & Kalker (2002): for neighbouring bands, whether the difference of
their energies rose or fell. Two recordings of one sentence by one person share few of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Mask
from voxkernel.frontend.speech import Speech

_RATE = 8000
_WINDOW, _HOP = 1024, 160  # long windows, so that where the first one starts hardly matters
_FRAMES = 512  # the first ten seconds from the start of speech
_BITS = 16
_BAND_EDGES = np.geomspace(300, 3300, _BITS + 2) * _WINDOW / _RATE


@stored("fingerprint")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    bits: NDArray[np.uint8]  # (T, 2)
    speech: Mask  # (T,)


def fingerprint(speech: Speech) -> Fingerprint:
    first = int(speech.mask.argmax())
    mask = speech.mask[first::2][:_FRAMES]  # the mask has a frame every half hop
    length = (len(mask) + 1) * _HOP + _WINDOW
    samples = np.pad(speech.samples(_RATE), (_WINDOW // 2, length))[first * _HOP // 2 :][:length]
    windows = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    bands = np.add.reduceat(np.abs(np.fft.rfft(windows)) ** 2, _BAND_EDGES.astype(np.intp), axis=1)[:, :-1]
    slopes = np.diff(np.log(bands + 1e-20), axis=1)
    return Fingerprint(np.packbits(slopes[2:] > slopes[:-2], axis=1), mask)


def likeness(fingerprints: Sequence[Fingerprint], others: Sequence[Fingerprint] | None = None) -> Doubles:
    """Each with each, or with each of `others`: the correlation at the best offset, over the shorter one."""
    every = [*fingerprints, *(others or ())]
    size = 2 << (max(len(each.speech) for each in every) - 1).bit_length()
    spectra = np.array([np.fft.rfft(_signs(each), size, axis=0) for each in every])
    counts = np.array([each.speech.sum() * _BITS for each in every])
    rows, columns = slice(len(fingerprints)), slice(len(fingerprints) if others else 0, None)
    peaks = [
        np.fft.irfft(np.einsum("nfb,fb->nf", spectra[columns], x.conj())).max(axis=1) for x in spectra[rows]
    ]
    return np.asarray(np.array(peaks) / np.minimum.outer(counts[rows], counts[columns]), np.float64)


def _signs(each: Fingerprint) -> Doubles:
    return (np.unpackbits(each.bits, axis=1) * 2.0 - 1) * each.speech[:, None]
