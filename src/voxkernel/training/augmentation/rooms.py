"""Simulated rooms and microphones, as responses to multiply a spectrum by."""

import numpy as np

from voxkernel.arrays import Floats, Samples

LONGEST_ECHO_S = 0.9


def room_response(rate: int, rng: np.random.Generator, *, rt60_s: float, direct_db: float) -> Samples:
    """A direct path, a few early reflections and a decaying noise tail whose treble dies sooner.

    `direct_db` is the ratio of direct to reverberant energy. The tail is Polack's (1993) model.
    """
    length = int(min(rt60_s, LONGEST_ECHO_S) * rate)
    decay = 10 ** (-3 * np.arange(length) / (rt60_s * rate))
    white = rng.standard_normal(length + 3)
    bass = np.convolve(white, np.full(4, 0.25), "valid")
    tail = bass * decay + (white[1:-2] - bass) * decay ** rng.uniform(1.0, 2.0)
    tail[: int(rng.uniform(0.002, 0.012) * rate)] = 0.0
    early = rng.integers(int(0.0005 * rate), int(0.025 * rate), size=6)
    tail[early] += rng.standard_normal(6) * rng.uniform(0.1, 0.4) * np.linalg.norm(tail)
    if rng.random() < 0.25:  # far walls, as in a street or a yard
        late = rng.integers(int(0.02 * rate), length, size=5)
        tail[late] += rng.standard_normal(5) * np.sqrt(decay[late]) * np.linalg.norm(tail)
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1.0
    return tail.astype(np.float32)


def colour(hz: Floats, rng: np.random.Generator, *, depth_db: float) -> Floats:
    """Gains at `hz`: a tilt, and peaks and dips of about `depth_db`, some broad and some narrow."""
    octaves = np.log2((hz + 150) / 1000)
    centres, widths = rng.uniform(-2.5, 3.0, (8, 1)), 2 ** rng.uniform(-3.0, 0.3, (8, 1))
    bumps = rng.standard_normal(8) @ np.exp(-0.5 * ((octaves - centres) / widths) ** 2)
    gains: Floats = 10 ** (depth_db * (bumps + 0.4 * rng.standard_normal() * octaves) / 20)
    return gains


def roll_off(ratio: Floats, order: float) -> Floats:
    """A Butterworth filter's gains: `ratio` is hz / corner for a low-pass, corner / hz for a high-pass."""
    gains: Floats = np.exp(-0.5 * np.logaddexp(0, 2 * order * np.log(np.maximum(ratio, 1e-9))))
    return gains


def minimum_phase(gains: Floats) -> Samples:
    """The most compact causal response with these gains, which run evenly from 0 Hz to half the rate."""
    cepstrum = np.fft.irfft(np.log(np.maximum(gains, 1e-6)))
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:half].astype(np.float32)


def convolve(samples: Samples, response: Samples) -> Samples:
    """The samples through the response, cut to their own length."""
    from scipy import fft

    size = fft.next_fast_len(len(samples) + len(response), real=True)
    heard: Samples = fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]
    return heard
