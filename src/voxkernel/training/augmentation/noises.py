"""Synthetic backgrounds: noise (steady, humming, swelling, babbling or clattering) and music."""

import numpy as np

from voxkernel.arrays import Floats, Samples
from voxkernel.training.augmentation.rooms import colour

_HOP_S = 0.016
_SCALE = (0, 2, 4, 5, 7, 9, 11, 12)  # semitones
_WAVE_STEPS = 2048


def noise(length: int, rate: int, place: np.random.Generator, rng: np.random.Generator) -> Samples:
    """Noise of unit power. `place` draws its kind and spectrum, and `rng` its course in time."""
    from scipy import fft

    hop = int(_HOP_S * rate)
    blocks, hz = length // hop + 2, np.linspace(0, rate / 2, hop + 1)
    kind = (_steady, _steady, _swelling, _babble, _clatter)[place.integers(5)]
    slope = ((hz + place.uniform(30, 400)) / 1000) ** -place.uniform(0.0, 1.3)
    gains = (slope * colour(hz, place, depth_db=5.0)).astype(np.float32) * kind(blocks, hz, rng)
    spectra = (rng.random((blocks, 2 * hop + 2), dtype=np.float32) - 0.5).view(np.complex64)
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    pieces = fft.irfft(spectra * gains.astype(np.float32), axis=1) * window
    made = unit_power((pieces[1:, :hop] + pieces[:-1, hop:]).ravel()[:length])
    if place.random() < 0.25:
        made = unit_power(made + place.uniform(0.3, 2.0) * _hum(length, rate, place))
    return made


def music(length: int, rate: int, place: np.random.Generator, rng: np.random.Generator) -> Samples:
    """One to three instruments, of unit power. `place` draws them and their key, and `rng` the notes."""
    time, played = np.arange(length, dtype=np.float32) / rate, np.zeros(length, np.float32)
    tonic_hz = 110 * 2 ** place.uniform(0, 1)
    for _ in range(place.integers(1, 4)):
        note, octave = int(place.uniform(0.12, 0.9) * rate), place.integers(0, 3)
        steps = rng.choice(_SCALE, length // note + 1) / 12 + octave
        vibrato = 1 + place.uniform(0, 0.015) * np.sin(np.float32(place.uniform(25, 45)) * time)
        cycles = np.cumsum(np.repeat(tonic_hz * 2**steps / rate, note)[:length] * vibrato)
        harmonics = int(min(place.integers(2, 14), rate / 2 / (tonic_hz * 2 ** (octave + 1))))
        wave = _cycle(_WAVE_STEPS, max(harmonics, 1), place)
        fading = np.exp(np.linspace(0, -max(place.uniform(-2, 5), 0), note, dtype=np.float32))
        played += wave[(cycles * _WAVE_STEPS).astype(np.intp) % _WAVE_STEPS] * np.resize(fading, length)
    return unit_power(played)


def _steady(blocks: int, hz: Floats, rng: np.random.Generator) -> Floats:
    return np.ones((1, 1), np.float32)


def _swelling(blocks: int, hz: Floats, rng: np.random.Generator) -> Floats:
    """Traffic or wind: the level drifts over a second or so."""
    return np.asarray(np.exp(0.6 * _wander(blocks, 1, rng, step=50)))


def _babble(blocks: int, hz: Floats, rng: np.random.Generator) -> Floats:
    """Far voices: formant-wide bands that come and go at the rate of syllables, with pitch ripple."""
    centres = np.linspace(0, np.log1p(hz[-1] / 700), 12)[:, None]
    bands = np.exp(-0.5 * ((np.log1p(hz / 700) - centres) / (0.6 * centres[1])) ** 2).astype(np.float32)
    pitch_hz = 170 * np.exp(0.3 * _wander(blocks, 1, rng, step=15))
    ripple = np.cos((2 * np.pi * hz).astype(np.float32) / pitch_hz) * np.exp(-hz / 2500).astype(np.float32)
    levels = 0.7 * _wander(blocks, 12, rng, step=8) @ bands + 0.5 * _wander(blocks, 1, rng, step=12)
    return np.asarray(np.exp(levels + ripple))


def _clatter(blocks: int, hz: Floats, rng: np.random.Generator) -> Floats:
    """Keys, dishes or doors: about two sudden, decaying knocks a second over a steady floor."""
    knocks = (rng.random(blocks) < 2 * _HOP_S) * rng.exponential(6.0, blocks)
    ringing = np.convolve(knocks, np.exp(-np.arange(20) / rng.uniform(1.0, 5.0)))[:blocks]
    return (1 + ringing[:, None]).astype(np.float32)


def _hum(length: int, rate: int, place: np.random.Generator) -> Samples:
    """Mains or a motor: a fundamental and its fading harmonics."""
    period = round(rate / place.choice([50.0, 60.0, 100.0, 120.0, place.uniform(70, 400)]))
    return np.resize(_cycle(period, min(19, period // 2 - 1), place), length)


def _cycle(period: int, harmonics: int, place: np.random.Generator) -> Samples:
    """One period of a tone of unit power, with random levels and phases of its harmonics."""
    levels = place.exponential(size=harmonics) / np.arange(1, harmonics + 1) ** place.uniform(0.5, 2.0)
    spectrum = np.r_[0, levels * np.exp(2j * np.pi * place.random(harmonics))]
    return unit_power(np.fft.irfft(spectrum, period).astype(np.float32))


def _wander(blocks: int, count: int, rng: np.random.Generator, *, step: int) -> Floats:
    """(blocks, count) curves through a new normal value every `step` blocks."""
    knots = rng.standard_normal((blocks // step + 2, count), dtype=np.float32)
    before, offset = np.divmod(np.arange(blocks), step)
    share = (offset / step).astype(np.float32)[:, None]
    curves: Floats = knots[before] * (1 - share) + knots[before + 1] * share
    return curves


def unit_power(samples: Samples) -> Samples:
    scaled: Samples = samples / (np.sqrt(np.mean(samples**2)) + np.float32(1e-12))
    return scaled
