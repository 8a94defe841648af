"""Noise reduction for interview speech, in the manner of the Qualcomm-ICSI-OGI front end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Floats, Mask, Samples
from voxkernel.frontend.runs import decibels, smooth

_LEAST_GAIN = 0.01  # of power
_LEAST_NOISE = 0.001  # of the noise power is always left
_NOISE_FRAMES = 10  # with fewer pauses than this, the quietest frames stand in for them
_OUTLIER = 4  # times the usual power of a pause: a breath or a knock
_DEAD = 1e-8  # of the loudest frame's power: digital silence, which says nothing about the noise


def wiener_filter(samples: Samples, rate: int, speech_mask: Mask) -> Samples:
    """Samples (n,) less the steady noise heard outside `speech_mask` (a flag every 10 ms) -> (n,).

    With noisy power X and noise power W, the gain is H = max((X - gW) / X, 0.01), where
    g = 3.125 - 0.09375 SNR_dB within [1.25, 3.125] for each frame (Adami et al. 2002). H is smoothed over
    time and frequency, the clean power is max(HX, 0.001 W), and the noisy phase is kept.
    """
    if not samples.any():
        return samples
    shift = rate // 100
    window = np.sin(np.pi * (np.arange(2 * shift) + 0.5) / (2 * shift)).astype(np.float32)
    padded = np.pad(samples, (shift, shift + -len(samples) % shift))
    spectra = np.fft.rfft(sliding_window_view(padded, 2 * shift)[::shift] * window, norm="ortho")
    power = np.abs(spectra) ** 2 + 1e-30
    spectra *= np.sqrt(_gains(power, _noise_power(power, speech_mask)))
    frames = np.fft.irfft(spectra, norm="ortho") * window
    return np.asarray((frames[:-1, shift:] + frames[1:, :shift]).ravel()[: len(samples)], np.float32)


def _noise_power(power: Floats, speech_mask: Mask) -> Floats:
    """The mean spectrum of the pauses: (T, bins) -> (bins,). Frame t + 1 here is frame t of the mask."""
    totals = power.sum(axis=1)
    live = np.flatnonzero(totals > _DEAD * totals.max())
    pauses = np.intersect1d(live, np.flatnonzero(~speech_mask) + 1)
    if len(pauses) < _NOISE_FRAMES:
        pauses = live[np.argsort(totals[live])[:_NOISE_FRAMES]]
    pauses = pauses[totals[pauses] <= _OUTLIER * np.median(totals[pauses])]
    noise: Floats = power[pauses].mean(axis=0)
    return noise


def _gains(power: Floats, noise: Floats) -> Floats:
    snr_db = decibels(power.sum(axis=1, keepdims=True)) - decibels(noise.sum(keepdims=True))
    excess = np.clip(3.125 - 0.09375 * snr_db, 1.25, 3.125)
    ratio = noise / np.maximum(power, _LEAST_NOISE * noise)  # capped, so that no gain is above 1
    gains = smooth(smooth(np.maximum(1 - excess * ratio, _LEAST_GAIN)).T).T
    return np.asarray(np.maximum(gains, _LEAST_NOISE * ratio))
