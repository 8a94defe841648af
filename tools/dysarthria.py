"""Simulated takes of somebody whose words come out differently each time, for measurements.

It imitates what is reported of recordings of dysarthric speech. It is no substitute for them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct
from scipy.signal import fftconvolve, istft, stft

from tools.simulate import stretch

RATE = 16000
_WINDOW, _HOP = 400, 200


@dataclass(frozen=True)
class Manner:
    """What one person's takes share. All else is drawn for each take."""

    severity: float  # 0 leaves the word itself as it was; 1 is severe
    slowness: float
    snr_db: float
    room: np.ndarray  # an impulse response
    colour: float  # of the room tone: its amplitude falls with this power of the frequency

    @classmethod
    def draw(cls, severity, rng):
        seconds = rng.uniform(0.15, 0.5)
        room = rng.standard_normal(int(seconds * RATE)) * np.logspace(0, -3, int(seconds * RATE))
        room *= 10 ** (-rng.uniform(3, 20) / 20) / np.linalg.norm(room)
        room[0] = 1
        return cls(severity, 1 + severity * rng.uniform(0, 1), rng.uniform(24, 42), room, rng.uniform(0.3, 1))


def take(samples, manner, rng):
    """A word in seconds of room tone, with a breath, a click or a false start by chance."""
    severity = manner.severity
    word = _slurred(_trimmed(samples), severity, rng)
    word = _halting(word / _loud(word), manner, rng)
    parts = [_pause(0.3, 1.5, rng)]
    if rng.random() < 0.35:
        parts += [_breath(rng), _pause(0.05, 0.6, rng)]
    if rng.random() < 0.2 * severity:
        start = word[: int(len(word) * rng.uniform(0.15, 0.4))]
        parts += [_faded(start) * rng.uniform(0.3, 1), _pause(0.15, 0.7, rng)]
    parts.append(word)
    if rng.random() < 0.25:
        parts += [_pause(0.05, 0.6, rng), _breath(rng)]
    sound = np.concatenate([*parts, _pause(0.3, 1.5, rng)])
    for at in rng.integers(len(sound) - 400, size=rng.poisson(0.8)):
        click = rng.standard_normal(400) * np.exp(-np.arange(400) / rng.uniform(10, 80))
        sound[at : at + 400] += click * 10 ** rng.uniform(-0.8, 0.6)
    sound = fftconvolve(sound, manner.room)[: len(sound)] * 10 ** (rng.normal(0, 5) / 20)
    tone = _coloured(len(sound), lambda hz: hz**-manner.colour, rng)
    return np.clip(0.12 * (sound + tone * 10 ** (-manner.snr_db / 20)), -1, 1).astype(np.float32)


def _levels(samples):
    """Of each 20 ms."""
    return samples[: len(samples) // 320 * 320].reshape(-1, 320).std(axis=1)


def _loud(samples):
    return np.sort(_levels(samples))[-5:].mean()


def _trimmed(samples):
    levels = _levels(samples)
    loud = np.flatnonzero(levels > min(max(levels.max() / 40, 2 * levels.min()), levels.max() / 8))
    word = samples[max(loud[0] - 2, 0) * 320 : (loud[-1] + 3) * 320]
    return _faded(np.pad(word, (0, max(3200 - len(word), 0))))


def _faded(samples):
    ramp = np.minimum(np.arange(len(samples)) / 160, 1)
    return samples * ramp * ramp[::-1]


def _drift(frames, rng):
    """A slow random curve of about unit size, with a new value every tenth of a second."""
    knots = rng.standard_normal(frames // 8 + 2)
    return np.interp(np.linspace(0, len(knots) - 1, frames), np.arange(len(knots)), knots)


def _slurred(samples, severity, rng):
    """Formants wander and sink towards their mean, effort varies, and consonants fade or turn into others."""
    hz, _, spectra = stft(samples, RATE, nperseg=_WINDOW, noverlap=_WINDOW - _HOP)
    spectra, frames = spectra.T, spectra.shape[1]
    envelope = idct(dct(np.log(np.abs(spectra) + 1e-7)) * (np.arange(len(hz)) < 36))
    level = envelope.mean(axis=1, keepdims=True)
    shape, power = envelope - level, (np.abs(spectra) ** 2).sum(axis=1)
    blur = np.clip(severity * (0.25 + 0.2 * _drift(frames, rng)), 0, 0.8)[:, None]
    shape += blur * (np.average(shape, axis=0, weights=power**0.5) - shape)
    low, high = (severity * (0.07 * _drift(frames, rng) + rng.normal(0, 0.03)) for _ in range(2))
    for at in range(frames):
        shape[at] = np.interp(hz * np.exp(np.interp(hz, [500, 1800], [low[at], high[at]])), hz, shape[at])
    gain = shape + level - envelope + severity * 0.4 * _drift(frames, rng)[:, None]
    gain += severity * rng.normal(0, 0.3) * np.log((hz + 300) / 1000)
    weak = power < power.max() / 10
    for run in np.split(np.arange(frames), np.flatnonzero(np.diff(weak)) + 1):
        if weak[run[0]] and rng.random() < 0.5 * severity:
            other = idct(np.r_[0, rng.normal(0, 80, 5)], n=len(hz))
            gain[run] += -rng.uniform(1.5, 3.5) if rng.random() < 0.5 else other
    return istft((spectra * np.exp(gain)).T, RATE, nperseg=_WINDOW, noverlap=_WINDOW - _HOP)[1]


def _halting(word, manner, rng):
    """Each third has its own tempo, and a closure may be held at the faintest point inside the word."""
    severity, tempo = manner.severity, manner.slowness * np.exp(manner.severity * rng.normal(0, 0.3))
    factors = np.clip(tempo * np.exp(severity * rng.normal(0, 0.35, 3)), 0.6, 5)
    word = np.concatenate(list(map(stretch, np.array_split(word, 3), [RATE] * 3, factors, strict=True)))
    if rng.random() < 0.4 * severity:
        levels = _levels(word)
        edge = len(levels) // 4
        at = 320 * (edge + int(levels[edge:-edge].argmin())) + 160
        word = np.concatenate([_faded(word[:at]), _pause(0.1, 0.7, rng), _faded(word[at:])])
    return word


def _pause(least, most, rng):
    return np.zeros(int(RATE * rng.uniform(least, most)))


def _breath(rng):
    length, centre = int(RATE * rng.uniform(0.25, 0.7)), rng.uniform(500, 2500)
    noise = _coloured(length, lambda hz: 1 / (1 + np.log2(hz / centre) ** 2), rng)
    return noise * np.hanning(length) * 10 ** (-rng.uniform(12, 30) / 20)


def _coloured(length, gain, rng):
    size = 1 << length.bit_length()
    hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 50)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * gain(hz))[:length]
    return noise / noise.std()
