"""One take of a word, and the frames that it has in quiet and in noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Indices
from voxkernel.frontend.cepstra import append_deltas, dct_matrix
from voxkernel.frontend.endpoints import loud_level, sounding
from voxkernel.frontend.runs import smooth
from voxkernel.models.templates import stretched
from voxkernel.words.phonetics import embedded_phonetics

CEPSTRA = 16
OVERSUBTRACTION = 1.5
MEAN_SHARE = 0.4  # of a take's own mean that is removed: the rest tells one held vowel from another


@stored("word-sound")
@dataclass(frozen=True, eq=False)
class WordSound:
    """All that is kept of a recording. Everything else is worked out from it when it is needed."""

    power: Frames  # (T, B), in each band, for the frames with sound
    noise: Floats  # (B,)
    narrowband: bool
    times: NDArray[np.int32] | None = None  # (T,), each frame's place in the recording; early takes have none

    def altered(self, shift: int, *, backwards: bool) -> WordSound:
        """Another sound in the same voice: the spectrum moved by `shift` bands, and perhaps time reversed."""
        bands = (np.arange(len(self.noise)) + shift).clip(0, len(self.noise) - 1)
        return WordSound(self.power[:: -1 if backwards else 1, bands], self.noise[bands], self.narrowband)

    def part(self, frames: slice | Indices) -> WordSound:
        return WordSound(self.power[frames], self.noise, self.narrowband, self.frame_numbers[frames])

    @property
    def frame_numbers(self) -> NDArray[np.int32]:
        return np.arange(len(self.power), dtype=np.int32) if self.times is None else self.times

    @property
    def seconds(self) -> float:
        return len(self.power) / 100

    @property
    def snr_db(self) -> float:
        return float(-10 * np.log10(self.noise.mean() / loud_level(self.power, self.noise) + 1e-10))


@dataclass(frozen=True)
class Masking:
    """How much faint detail is hidden. Two sounds are compared under the masking that suits the noisier."""

    least_snr_db: float  # that it is meant for
    floor_db: float  # below the loud frames: fainter detail is filled in
    range_db: float  # fainter frames are dropped
    exponent: float  # that compresses power; a higher one attends more to the peaks
    shrinkage: float  # of the whitening: how takes differ in quiet says less about sounds in noise

    def spectra(self, sound: WordSound, bands: int) -> Frames:
        """The power (T, B) over the background, against the loud frames; from `bands` up, just the floor."""
        power, noise = sound.power[:, :bands], sound.noise[:bands]
        kept = power[sounding(power, noise, self.range_db)]
        spectra = np.full((len(kept), len(sound.noise)), 10 ** (-self.floor_db / 10), np.float32)
        spectra[:, :bands] += np.maximum(kept - OVERSUBTRACTION * noise, 0) / loud_level(power, noise)
        return spectra

    def cepstra(self, spectra: Frames, length: int) -> Frames:
        """With their deltas (length, 2 * CEPSTRA). Neither depends on how slowly the word was said."""
        cosines = dct_matrix(spectra.shape[1], CEPSTRA)
        cepstra = spectra**self.exponent @ (cosines / np.linalg.norm(cosines, axis=0))
        even = stretched(cepstra - MEAN_SHARE * cepstra.mean(axis=0), length)
        return append_deltas(smooth(even).astype(np.float32), 1)


def phonetic_frames(spectra: Frames, length: int) -> Frames:
    """What the network makes of `Masking.spectra` (length, D). It hears them stretched half way."""
    levels = stretched(np.log10(spectra), round((length * len(spectra)) ** 0.5))
    return stretched(embedded_phonetics()(levels), length)


MASKINGS = (
    Masking(30, 45, 36, 0.06, 0.15),
    Masking(24, 32, 33, 0.16, 0.15),
    Masking(-np.inf, 22, 27, 0.25, 0.6),
)


def masking_for(snr_db: float) -> Masking:
    return next(masking for masking in MASKINGS if snr_db >= masking.least_snr_db)
