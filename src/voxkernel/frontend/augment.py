"""Simulated channels for training: the same speech in another room, in noise or over a telephone."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import soxr

from voxkernel.arrays import Samples
from voxkernel.audio.recording import Recording
from voxkernel.frontend.codecs import mu_law, pulse_codec, transform_codec
from voxkernel.frontend.noises import background
from voxkernel.frontend.rooms import colour, convolve, minimum_phase, passband, room_response

Channel = Literal["clean", "room", "noisy", "phone"]
PHONE_RATE = 8000
_Range = tuple[float, float]


@dataclass(frozen=True)
class _Ranges:
    """What a channel's setups are drawn from, evenly."""

    rt60_s: _Range
    direct_db: _Range
    snr_db: _Range
    colour_db: _Range
    low_hz: _Range
    high_hz: _Range


_RANGES = {
    "room": _Ranges((0.1, 0.6), (3, 25), (18, 45), (1, 5), (20, 160), (6000, 14000)),
    "noisy": _Ranges((0.1, 0.7), (2, 20), (5, 20), (1, 5), (20, 200), (5500, 14000)),
    "phone": _Ranges((0.1, 0.7), (0, 20), (8, 32), (1, 5), (120, 400), (3100, 3900)),
}


def augment(
    recording: Recording, channel: Channel, *, setup: int, rng: np.random.Generator, speed: float = 1.0
) -> Recording:
    """The recording through a simulated channel; "phone" gives 8 kHz and the others keep the rate.

    `setup` seeds the place and the device, so recordings that share one sound as if made together;
    `rng` draws the noise's samples. A `speed` above 1 raises tempo, pitch and formants alike.
    """
    if channel == "clean" and speed == 1.0:
        return recording
    rate = PHONE_RATE if channel == "phone" else recording.rate
    samples = recording.samples
    if recording.rate * speed != rate:
        samples = soxr.resample(samples, recording.rate * speed, rate)
    if channel != "clean" and samples.any():
        place = np.random.default_rng([setup, list(_RANGES).index(channel)])
        samples = _pick_up(samples, rate, _RANGES[channel], place, rng)
        samples = _telephone_line(samples, place) if channel == "phone" else _save(samples, rate, place)
    condition = "phone" if channel == "phone" else recording.condition
    return replace(recording, samples=samples, rate=rate, other_side=None, condition=condition)


def _pick_up(
    samples: Samples, rate: int, ranges: _Ranges, place: np.random.Generator, rng: np.random.Generator
) -> Samples:
    """Speech in a room, plus noise, through a microphone, with its peak 3 to 15 dB below full scale."""
    hz = np.linspace(0, rate / 2, 513)
    low_hz, high_hz = place.uniform(*ranges.low_hz), place.uniform(*ranges.high_hz)
    band = passband(hz, low_hz=low_hz, high_hz=high_hz, order=int(place.integers(2, 6)))
    microphone = band * colour(hz, place, depth_db=place.uniform(*ranges.colour_db))
    rt60_s, direct_db = place.uniform(*ranges.rt60_s), place.uniform(*ranges.direct_db)
    room = room_response(rate, place, rt60_s=rt60_s, direct_db=direct_db)
    response = convolve(np.pad(room, (0, len(hz))), minimum_phase(microphone))
    speech = convolve(samples, response)
    noise = background(len(samples), rate, band, place, rng)
    heard = speech + noise * float(np.sqrt(np.mean(speech**2)) * 10 ** (-place.uniform(*ranges.snr_db) / 20))
    return np.asarray(heard * float(10 ** (-place.uniform(3, 15) / 20) / np.abs(heard).max()), np.float32)


def _save(samples: Samples, rate: int, place: np.random.Generator) -> Samples:
    """One file in four is stored with a lossy codec."""
    return transform_codec(samples, rate, snr_db=place.uniform(10, 25)) if place.random() < 0.25 else samples


def _telephone_line(samples: Samples, place: np.random.Generator) -> Samples:
    """A handset that may overload, then a mobile, internet or land line."""
    if place.random() < 0.25:
        limit = float(np.abs(samples).max() * place.uniform(0.3, 1.0))
        samples = limit * np.tanh(samples / limit)
    line = place.random()
    if line < 0.6:
        return pulse_codec(samples)
    if line < 0.8:
        return transform_codec(samples, PHONE_RATE, snr_db=place.uniform(8, 20))
    return mu_law(samples)
