"""What audio software does to speech: gates, noise suppressors, levellers and starved codecs.

Each is drawn from mild to far too strong, since a model takes whatever it has not met for a voice.
"""

import numpy as np

from voxkernel.arrays import Floats, Samples
from voxkernel.training.augmentation.codecs import transcode
from voxkernel.training.augmentation.rooms import convolve, minimum_phase


def process(samples: Samples, rate: int, place: np.random.Generator) -> Samples:
    """The samples through one effect, which `place` draws with its settings."""
    effects = _gate, _suppress, _starve, _level, _notch, _quantise, _drop
    effect = effects[place.choice(len(effects), p=[0.24, 0.28, 0.22, 0.09, 0.07, 0.05, 0.05])]
    changed = effect(samples, rate, place) if len(samples) > rate // 4 else samples
    return np.asarray(changed * (np.abs(samples).max() / (np.abs(changed).max() + 1e-12)), np.float32)


def _gate(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    """Whatever is quieter than a threshold is pushed down, or cut."""
    over = _envelope(samples, rate, place.uniform(0.005, 0.06)) / 10 ** (place.uniform(-20, 6) / 20)
    gains = np.minimum(over, 1) ** (2 ** place.uniform(0, 4.5))
    return np.asarray(samples * np.maximum(gains, 10 ** -place.uniform(1, 5)))


def _suppress(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    """Spectral subtraction, of a noise that is assumed to be flat or to have the speech's own shape."""
    from scipy.signal import ShortTimeFFT, windows

    length = rate // int(place.choice([25, 31, 50]))
    transform = ShortTimeFFT(windows.hann(length, sym=False), length // 3, rate)
    spectra = transform.stft(samples)
    power = np.abs(spectra) ** 2 + 1e-20
    shape = power.mean(axis=1, keepdims=True) ** place.choice([0, 0, 0.5, 1])
    noise = shape * (power.mean() / shape.mean() * 10 ** (place.uniform(-25, 2) / 10))
    gains = np.maximum(1 - noise / power, 0) ** place.choice([0.1, 0.5, 1])
    kept = spectra * np.maximum(gains, 10 ** -place.uniform(0.6, 3))
    return np.asarray(transform.istft(kept, k1=len(samples)))


def _starve(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    """A codec with too few bits, which leaves holes in the spectrum."""
    choices = [("mp3", 8_000), ("aac", 8_000), *[("mp2", 16_000), ("mp2", 24_000)] * (rate >= 16_000)]
    return transcode(samples, rate, *choices[place.integers(len(choices))])


def _level(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    """A compressor, or an automatic gain that lifts the pauses."""
    envelope = _envelope(samples, rate, place.uniform(0.02, 0.3)) + 10 ** -place.uniform(1, 2.5)
    return np.asarray(samples / envelope ** place.uniform(0.4, 1))


def _notch(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    octaves = np.log2(np.linspace(1, rate / 2, 513) / place.uniform(600, 3500))
    return convolve(samples, minimum_phase(np.where(np.abs(octaves) < place.uniform(0.1, 0.8), 0.003, 1)))


def _quantise(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    return np.asarray(np.round(samples * (2 ** place.uniform(3, 7) / (np.abs(samples).max() + 1e-12))))


def _drop(samples: Samples, rate: int, place: np.random.Generator) -> Floats:
    """Lost packets of 20 ms."""
    share, length = place.uniform(0.02, 0.2), rate // 50
    return np.asarray(
        samples * (place.random(len(samples) // length + 1) > share).repeat(length)[: len(samples)]
    )


def _envelope(samples: Samples, rate: int, seconds: float) -> Floats:
    """The running level, against that of the whole."""
    from scipy.ndimage import uniform_filter1d

    power = uniform_filter1d(samples.astype(np.float64) ** 2, int(seconds * rate))
    return np.asarray(np.sqrt(np.maximum(power, 0) / (power.mean() + 1e-20)))
