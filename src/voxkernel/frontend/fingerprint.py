"""Know a recording again after it was trimmed, re-encoded, played off speed or played into a room.

The bits are those of Haitsma & Kalker (2002): for neighbouring bands, whether the difference of their
energies rose or fell. Sixteen bits a frame, from wide bands, are quick to search. The 128 from narrow bands
follow each harmonic, and so tell a copy from the same person saying the same thing again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Doubles, Floats, Frames, Mask
from voxkernel.frontend.speech import Speech

FRAMES_PER_SECOND = 50
_RATE = 8000
_WINDOW, _HOP = 1024, _RATE // FRAMES_PER_SECOND  # long windows: where the first one starts hardly matters
OPENING_FRAMES = 512
_PHRASE_FRAMES = 150  # up to this length, the wide bands cannot tell a copy from an honest repeat
Width = Literal["wide", "narrow"]
_EDGES = {  # of the bands, in bins of the spectrum
    "wide": np.floor(np.geomspace(300, 3300, 18) * _WINDOW / _RATE),
    "narrow": np.linspace(300, 3400, 130) * _WINDOW / _RATE,
}
LAG = 2  # frames between the two that a bit compares


@stored("fingerprint")
@dataclass(frozen=True, eq=False)
class Fingerprint:
    bits: NDArray[np.uint8]  # (T, 2), of the wide bands
    speech: Mask  # (T,)
    detail: NDArray[np.uint8] | None = None  # (T, 16), of the narrow bands

    @property
    def is_phrase(self) -> bool:
        return len(self.speech) <= _PHRASE_FRAMES

    @property
    def opening(self) -> Fingerprint:
        """What each version of a profile keeps: a phrase whole, or ten seconds without detail."""
        if self.is_phrase:
            return self
        return Fingerprint(self.bits[:OPENING_FRAMES].copy(), self.speech[:OPENING_FRAMES].copy())


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """From the start of speech to its end."""

    power: Frames  # (T + LAG, bins)
    speech: Mask  # (T,)

    @classmethod
    def of(cls, speech: Speech) -> Spectrogram:
        first, last = np.flatnonzero(speech.mask)[[0, -1]]
        mask = speech.mask[first : last + 1 : 2]  # the mask has a frame every half hop
        length = (len(mask) + LAG - 1) * _HOP + _WINDOW
        samples = np.pad(speech.samples(_RATE), (_WINDOW // 2, 2 * _WINDOW))[first * _HOP // 2 :][:length]
        windows = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW).astype(np.float32)
        spectra = np.fft.rfft(windows, norm="forward")
        return cls(np.asarray(spectra.real**2 + spectra.imag**2, np.float32), mask)

    def fingerprint(self) -> Fingerprint:
        wide, narrow = changes(self.bands("wide")), changes(self.bands("narrow"))
        return Fingerprint(np.packbits(wide > 0, axis=1), self.speech, np.packbits(narrow > 0, axis=1))

    def bands(self, width: Width, speed: float = 1.0) -> Frames:
        """The power in the original's bands, if this is a copy at `speed`."""
        return np.asarray(self.power @ _filters(width, speed), np.float32)


@cache
def _filters(width: Width, speed: float) -> Floats:
    below = np.clip(speed * _EDGES[width] - np.arange(_WINDOW // 2 + 1)[:, None], 0, 1)
    return np.asarray(np.diff(below), np.float32)


def changes(bands: Frames) -> Floats:
    """How the slope between neighbouring bands has changed: (T + LAG, B + 1) -> (T, B)."""
    slopes = np.diff(np.log(bands + 1e-30), axis=1)
    return slopes[LAG:] - slopes[:-LAG]


def joined(fingerprints: Sequence[Fingerprint]) -> Fingerprint:
    """End to end. It has detail if all of them do."""
    details = [each.detail for each in fingerprints if each.detail is not None]
    return Fingerprint(
        np.concatenate([each.bits for each in fingerprints]),
        np.concatenate([each.speech for each in fingerprints]),
        np.concatenate(details) if len(details) == len(fingerprints) else None,
    )


def signs(bits: NDArray[np.uint8], speech: Mask) -> Floats:
    """The bits as +1 and -1, and 0 where nobody speaks."""
    return np.asarray((np.unpackbits(bits, axis=1) * np.float32(2) - 1) * speech[:, None])


def likeness(one: Fingerprint, others: Sequence[Fingerprint]) -> Doubles:
    """With each of `others`: the correlation at the best offset, over the shorter of the two."""
    size = 2 << (max(len(each.speech) for each in (one, *others)) - 1).bit_length()
    own, *spectra = (np.fft.rfft(signs(x.bits, x.speech), size, axis=0) for x in (one, *others))
    peaks = np.fft.irfft(np.einsum("nfb,fb->nf", spectra, own.conj())).max(axis=1)
    frames = np.minimum([each.speech.sum() for each in others], one.speech.sum())
    return np.asarray(peaks / (frames * own.shape[1]), np.float64)
