"""A front end: the settings that turn speech into frames of features."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args, get_type_hints

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Floats, Frames, Indices, Mask, Samples
from voxkernel.frontend import spectrum
from voxkernel.frontend.cepstra import MIN_LPC_ORDER, append_deltas, mfcc, plp
from voxkernel.frontend.runs import widen
from voxkernel.frontend.warping import warp

if TYPE_CHECKING:
    from voxkernel.frontend.speech import Speech

MIN_LOUDEST_FRAMES = 500  # the loudest-share rule was made for long calls: a short clip keeps this many
PAUSE_FRAMES = 40  # an utterance keeps this much of a pause beside speech, and loses long silences
LEVELLED_PEAK = 8.0  # puts the energy floor just under the noise of 16-bit audio
MIN_DEVIATION = 1e-4
BLOCK_FRAMES = 1000


@stored("frontend")
@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    """Features every 10 ms. The static ones are Kaldi's, without c0 and with the log energy last."""

    kind: Literal["mfcc", "plp", "fbank", "waveform"] = "mfcc"  # "waveform" is for plug-ins
    rate: Literal[8000, 16000] = 16000
    filters: int = 23
    cepstra: int = 12  # not counting c0 or the energy; "fbank" has none
    low_hz: float = 20.0
    high_hz: float | None = None  # half the rate
    window: Literal["povey", "hamming"] = "povey"
    scale: float = 32768.0  # of the samples, when features are not normalised
    energy: bool = True
    deltas: Literal[0, 1, 2] = 2
    normalize: Literal["none", "mean", "mean-variance", "warp"] = "mean"
    frames: Literal["speech", "utterance", "all", "loudest"] = "speech"
    loudest_share: float = 0.3
    quiet_share: float = 0.0  # of the speech frames, the quietest, left out because noise rules them
    band_floor: float = 0.0  # this share of each band's mean over the speech is added to it, to mask noise
    wiener: Literal["never", "interview", "always"] = "never"
    echo: bool = False  # cancel the call's other side, where there is one

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        if not 0 <= self.low_hz < self._top_hz <= self.rate / 2:
            raise ValueError(f"low_hz and high_hz must rise within 0 to {self.rate // 2} Hz, half the rate")
        if not 3 <= self.filters <= self.rate // 32 or self._bank.has_empty_filter:
            raise ValueError(
                f"filters must be at least 3, and few enough that each is wider than the spectrum's "
                f"31 Hz step, not {self.filters}"
            )
        if self.kind != "fbank" and not 1 <= self.cepstra < self.filters:
            raise ValueError(f"cepstra must be from 1 to {self.filters - 1}, one fewer than filters")
        if self.kind == "plp" and self.filters < MIN_LPC_ORDER:
            raise ValueError(f"filters must be at least {MIN_LPC_ORDER} for plp")
        if not 0 < self.loudest_share <= 1:
            raise ValueError("loudest_share must be above 0 and at most 1")
        if not (0 <= self.quiet_share <= 0.9 and 0 <= self.band_floor <= 1):
            raise ValueError("quiet_share must be from 0 to 0.9, and band_floor from 0 to 1")
        if not 1 <= self.scale <= 2**31:
            raise ValueError("scale must be from 1 to 2**31")

    @property
    def features(self) -> int:
        """The width of the final frames."""
        return self._static_features * (self.deltas + 1)

    def __call__(self, speech: Speech) -> Frames:
        """The kept frames, with their deltas, normalised (T, features). "waveform" gives the samples."""
        samples = self._cleaned(speech)
        if self.kind == "waveform":
            return samples.copy()  # a plug-in may write into them
        gain = self.scale if self.normalize == "none" else levelling_gain(samples)
        static, log_energy = self._analyse(spectrum.band_energies, samples, gain, speech.mask)
        kept = self._kept(speech.mask[: len(static)], log_energy)
        return self._normalized(append_deltas(static, self.deltas)[kept])

    def static(self, samples: Samples) -> Frames:
        """Cepstra or log band energies, then any log energy, for every frame of samples at `rate`.

        This serves bulk work, so it is worth loading the compiled spectrum, which one decision is not.
        """
        return self._analyse(spectrum.compiled_band_energies, samples, self.scale)[0]

    @property
    def _top_hz(self) -> float:
        return self.rate / 2 if self.high_hz is None else self.high_hz

    @property
    def _bank(self) -> spectrum.Bank:
        return spectrum.mel_bank(self.rate, self.filters, self.low_hz, self._top_hz)

    @property
    def _static_features(self) -> int:
        return (self.filters if self.kind == "fbank" else self.cepstra) + self.energy

    def _cleaned(self, speech: Speech) -> Samples:
        samples, recording = speech.samples(self.rate), speech.recording
        if self.echo and recording.other_side is not None:
            from voxkernel.audio.resample import resample
            from voxkernel.frontend.echo import cancel_echo

            other_side = resample(recording.other_side, recording.rate, self.rate)
            samples = cancel_echo(samples, other_side, self.rate)
        if self.wiener == "always" or self.wiener == recording.condition == "interview":
            from voxkernel.frontend.wiener import wiener_filter

            samples = wiener_filter(samples, self.rate, speech.mask)
        return samples

    def _analyse(
        self,
        energies: Callable[..., tuple[Frames, Floats]],
        samples: Samples,
        gain: float,
        is_speech: Mask | None = None,
    ) -> tuple[Frames, Floats]:
        window = spectrum.taper(self.window, self.rate)
        bands, energy = energies(samples, self.rate, bank=self._bank, window=window, gain=gain)
        if self.band_floor and is_speech is not None and is_speech[: len(bands)].any():
            bands += self.band_floor * bands[np.flatnonzero(is_speech[: len(bands)])].mean(axis=0)
        static, log_energy = np.empty((len(bands), self._static_features), np.float32), np.log(energy)
        for start in range(0, len(bands), BLOCK_FRAMES):
            rows = slice(start, start + BLOCK_FRAMES)
            static[rows, : self._static_features - self.energy] = self._compressed(bands[rows])
        if self.energy:
            static[:, -1] = log_energy
        return static, log_energy

    def _compressed(self, bands: Frames) -> Frames:
        if self.kind == "plp":
            return plp(bands, spectrum.mel_edges(self.filters, self.low_hz, self._top_hz)[1:-1], self.cepstra)
        return mfcc(bands, self.cepstra) if self.kind == "mfcc" else np.log(bands)

    def _kept(self, is_speech: Mask, log_energy: Floats) -> Indices | slice:
        if self.frames == "all":
            return slice(None)
        if self.frames == "utterance":
            return np.flatnonzero(widen(is_speech, PAUSE_FRAMES, PAUSE_FRAMES))
        spoken = np.flatnonzero(is_speech)
        if self.quiet_share and len(spoken):
            spoken = spoken[log_energy[spoken] >= np.quantile(log_energy[spoken], self.quiet_share)]
        if self.frames == "speech":
            return spoken
        wanted = max(math.ceil(self.loudest_share * len(log_energy)), MIN_LOUDEST_FRAMES)
        return np.sort(spoken[np.argsort(-log_energy[spoken], kind="stable")[:wanted]])

    def _normalized(self, frames: Frames) -> Frames:
        if self.normalize == "none" or not len(frames):
            return frames
        if self.normalize == "warp":
            return warp(frames)
        centred: Frames = frames - frames.mean(axis=0, dtype=np.float64).astype(np.float32)
        if self.normalize == "mean-variance":
            centred /= np.maximum(centred.std(axis=0), MIN_DEVIATION)
        return centred


_CHOICES = {
    name: get_args(hint)
    for name, hint in get_type_hints(FrontEnd).items()
    if getattr(hint, "__origin__", None) is Literal
}


def levelling_gain(samples: Samples) -> float:
    """The gain to one fixed peak, after which even floored energies ignore the recording's level."""
    return LEVELLED_PEAK / max(float(samples.max(initial=1e-9)), -float(samples.min(initial=0)))
