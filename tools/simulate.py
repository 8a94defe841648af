"""Simulated noise, slowness and irregular tempo, for measurements. The package never sees this code."""

from collections.abc import Sequence

import numpy as np

from voxkernel.arrays import Samples

NOISES = ("white", "pink", "machine", "babble")


def add_noise(
    samples: Samples, rate: int, kind: str, snr_db: float, talk: Sequence[Samples], rng: np.random.Generator
) -> Samples:
    """Add noise `snr_db` below the whole clip's power. Babble is six stretches of `talk` at once."""
    if kind == "babble":
        noise = sum(_unit(_stretch_of(talk[rng.integers(len(talk))], len(samples), rng)) for _ in range(6))
    else:
        hz = np.maximum(np.fft.rfftfreq(len(samples), 1 / rate), 50)
        gains = {"white": 1.0, "pink": hz**-0.5, "machine": _resonances(hz, rng) / (hz + 200)}[kind]
        noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(samples))) * gains, len(samples))
    level = np.sqrt(np.mean(samples**2)) * 10 ** (-snr_db / 20)
    return (samples + level * _unit(noise)).astype(np.float32)


def irregular(samples: Samples, rate: int, rng: np.random.Generator) -> Samples:
    """Cut into 4 to 6 pieces, stretch each by 0.6 to 2, and pause up to 0.3 s after about half of them."""
    pieces = []
    for piece in np.array_split(samples, rng.integers(4, 7)):
        pieces.append(stretch(piece, rate, rng.uniform(0.6, 2.0)))
        if rng.random() < 0.5:
            pieces.append(room_tone(samples, rate, rng.uniform(0, 0.3), rng))
    return np.concatenate(pieces)


def room_tone(samples: Samples, rate: int, seconds: float, rng: np.random.Generator) -> Samples:
    """White noise as loud as the clip's quietest 20 ms, and at least 40 dB below its loudest."""
    size = rate // 50
    levels = samples[: len(samples) // size * size].reshape(-1, size).std(axis=1)
    level = min(levels.min(), levels.max() / 100)
    return (level * rng.standard_normal(int(seconds * rate))).astype(np.float32)


def stretch(samples: Samples, rate: int, factor: float) -> Samples:
    """`factor` times as long at the same pitch, by waveform-similarity overlap-add (WSOLA)."""
    hop, slack = rate // 80, rate // 160
    length = int(len(samples) * factor)
    padded = np.pad(samples, (hop + slack, 5 * hop + slack), mode="reflect")
    window = np.hanning(2 * hop + 1)[:-1]
    output, follows = np.zeros(length + 4 * hop), slack
    for at in range(0, length + hop, hop):
        first = int(at / factor)
        likeness = np.correlate(
            padded[first : first + 2 * (hop + slack)], padded[follows : follows + 2 * hop]
        )
        start = first + int(likeness.argmax())
        output[at : at + 2 * hop] += window * padded[start : start + 2 * hop]
        follows = start + hop
    return output[hop : hop + length].astype(np.float32)


def _resonances(hz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 1 + sum(4 * np.exp(-(((hz - centre) / 40) ** 2)) for centre in rng.uniform(100, 3000, 4))


def _stretch_of(samples: Samples, length: int, rng: np.random.Generator) -> Samples:
    return np.resize(np.roll(samples, rng.integers(len(samples))), length)


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / np.sqrt(np.mean(samples**2) + 1e-20)
