"""Simulated recording conditions: a room, a background, a microphone, software, a line and a format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np
import soxr
from numpy.typing import NDArray

from voxkernel.arrays import Samples
from voxkernel.audio.decode import NARROW_RATE, WIDE_RATE
from voxkernel.audio.recording import Recording
from voxkernel.training.augmentation import noises, rooms
from voxkernel.training.augmentation.codecs import CODECS, gsm, transcode
from voxkernel.training.augmentation.processing import process

Range = tuple[float, float]  # drawn from evenly


class Sound(Protocol):
    """Samples in an array, or in anything else that can be sliced."""

    def __len__(self) -> int: ...

    def __getitem__(self, stretch: slice, /) -> NDArray[Any]: ...


@dataclass(frozen=True, eq=False)
class Backgrounds:
    """Real sound at 16 kHz to put behind the speech. Synthetic noise stands in for what is missing."""

    talkers: Sequence[Sound] = ()  # at any scale
    noises: Sequence[Samples] = ()


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """A family of conditions, given as the chance that each link is in the chain."""

    room: float = 0.45
    rt60_s: Range = (0.1, 1.3)
    direct_db: Range = (-4, 20)
    noise: float = 0.35
    talkers: float = 0.13
    music: float = 0.08
    snr_db: Range = (5, 30)
    equaliser: float = 0.8
    equaliser_db: Range = (1, 7)
    high_pass: float = 0.2
    low_pass: float = 0.2
    clipping: float = 0.08
    telephone: float = 0.25
    interpolation: float = 0.08  # to a lower rate and back with no filter, which mirrors the spectrum
    processing: float = 0.3  # by software, such as a noise suppressor
    compression: float = 0.15
    formats: tuple[str, ...] = ("mp3", "aac", "opus")

    def __call__(
        self,
        samples: Samples,
        rate: int,
        *,
        setup: int,
        rng: np.random.Generator,
        backgrounds: Backgrounds | None = None,
    ) -> tuple[Samples, int]:
        """The samples in one condition of the family, and their rate, which a telephone lowers to 8 kHz.

        `setup` seeds the condition, so recordings that share one sound as if made in one place on one
        device. `rng` draws what differs between them: the course of the background.
        """
        place = np.random.default_rng(setup)
        telephone = place.random() < self.telephone
        if telephone and rate != NARROW_RATE:
            samples, rate = soxr.resample(samples, rate, NARROW_RATE), NARROW_RATE
        if place.random() < self.room:
            rt60_s, direct_db = place.uniform(*self.rt60_s), place.uniform(*self.direct_db)
            samples = rooms.convolve(
                samples, rooms.room_response(rate, place, rt60_s=rt60_s, direct_db=direct_db)
            )
        samples = self._add_background(samples, rate, backgrounds or Backgrounds(), place, rng)
        samples = _at_peak(self._microphone(samples, rate, telephone, place), place.uniform(-18, -1))
        if place.random() < self.clipping:
            samples = _overload(samples, place)
        if (software := np.random.default_rng([setup, 1])).random() < self.processing:
            samples = process(samples, rate, software)
        if telephone:
            samples = _telephone_line(samples, place)
        if place.random() < self.interpolation * (2 if telephone else 1):
            samples, rate = _interpolate(samples, rate, place), WIDE_RATE
        if not telephone and place.random() < self.compression:
            name = self.formats[place.integers(len(self.formats))]
            samples = transcode(samples, rate, name, int(place.choice(CODECS[name].bit_rates)))
        return (np.round(samples * 32768) / 32768).astype(np.float32, copy=False), rate

    def _add_background(
        self,
        samples: Samples,
        rate: int,
        backgrounds: Backgrounds,
        place: np.random.Generator,
        rng: np.random.Generator,
    ) -> Samples:
        level, length = float(np.sqrt(np.mean(samples**2))), len(samples)
        for kind in ("noise", "talkers", "music"):
            if place.random() >= getattr(self, kind):
                continue
            snr_db, own = place.uniform(*self.snr_db), place.spawn(1)[0]
            if kind == "music":
                behind = noises.music(length, rate, own, rng)
            elif kind == "talkers" and backgrounds.talkers:
                count = int(own.choice([1, 1, 2, 3, 5]))
                behind = _excerpts(backgrounds.talkers, count, length, rate, own, rng)
                snr_db = max(snr_db - 5, 8 if count == 1 else 5)
            elif backgrounds.noises and own.random() < 0.5:
                behind = _excerpts(backgrounds.noises, 1, length, rate, own, rng)
            else:
                behind = noises.noise(length, rate, own, rng)
            samples = samples + behind * np.float32(level * 10 ** (-snr_db / 20))
        return samples

    def _microphone(
        self, samples: Samples, rate: int, telephone: bool, place: np.random.Generator
    ) -> Samples:
        hz, gains = np.linspace(0, rate / 2, 513), np.ones(513)
        if place.random() < self.equaliser:
            gains *= rooms.colour(hz, place, depth_db=place.uniform(*self.equaliser_db))
        if telephone or place.random() < self.high_pass:
            gains *= rooms.roll_off(place.uniform(80, 420) / np.maximum(hz, 1), int(place.integers(2, 7)))
        if telephone:
            gains *= rooms.roll_off(hz / place.uniform(3100, 3900), int(place.integers(4, 16)))
        elif place.random() < self.low_pass:
            gains *= rooms.roll_off(hz / place.uniform(1300, 7600), int(place.choice([2, 4, 8, 30, 100])))
        return rooms.convolve(samples, rooms.minimum_phase(gains)) if np.ptp(gains) else samples


Channel = Literal["clean", "room", "noisy", "phone", "any", "processed", "limited"]
_PLAIN = Augmentation(
    room=1, rt60_s=(0.1, 0.7), noise=1, talkers=0, music=0, equaliser=1, equaliser_db=(1, 5),
    high_pass=0, low_pass=0, clipping=0, telephone=0, interpolation=0, processing=0, compression=0.1,
)  # fmt: skip
CHANNELS: dict[Channel, Augmentation] = {
    "room": replace(_PLAIN, direct_db=(3, 25), snr_db=(18, 45)),
    "noisy": replace(_PLAIN, direct_db=(2, 20), snr_db=(5, 20)),
    "phone": replace(_PLAIN, direct_db=(0, 20), snr_db=(8, 32), telephone=1, clipping=0.15),
    # The worst of software's effects would set the thresholds of free speech for everybody, so they are
    # trained on, but not calibrated on.
    "any": Augmentation(processing=0),
    "processed": Augmentation(),
    # Narrow speech that passes for wideband, by its mirror image. Networks take that for a voice.
    "limited": replace(
        _PLAIN, room=0, noise=0, equaliser=0.5, interpolation=0.75, low_pass=0.35, compression=0
    ),
}


def augment(
    recording: Recording,
    channel: Channel | Augmentation,
    *,
    setup: int,
    rng: np.random.Generator,
    speed: float = 1.0,
    backgrounds: Backgrounds | None = None,
) -> Recording:
    """The recording in a simulated condition. A `speed` above 1 raises tempo, pitch and formants alike."""
    samples, rate = recording.samples, recording.rate
    if channel == "clean" and speed == 1.0:
        return recording
    if speed != 1.0:
        samples = soxr.resample(samples, rate * speed, rate)
    if channel != "clean" and samples.any():
        family = CHANNELS[channel] if isinstance(channel, str) else channel
        samples, rate = family(samples, rate, setup=setup, rng=rng, backgrounds=backgrounds)
    condition = "phone" if rate < recording.rate or channel == "phone" else recording.condition
    return replace(recording, samples=samples, rate=rate, other_side=None, condition=condition)


def _excerpts(
    sounds: Sequence[Sound],
    count: int,
    length: int,
    rate: int,
    place: np.random.Generator,
    rng: np.random.Generator,
) -> Samples:
    """`count` of the sounds together, each from a random moment, at unit power."""
    needed = length * WIDE_RATE // rate + 2
    mixed = np.zeros(needed, np.float32)
    for index in place.integers(len(sounds), size=count):
        sound = sounds[index]
        start = rng.integers(max(len(sound) - needed, len(sound) // 2) + 1)
        mixed += noises.unit_power(np.resize(sound[start : start + needed], needed).astype(np.float32))
    return noises.unit_power(mixed if rate == WIDE_RATE else soxr.resample(mixed, WIDE_RATE, rate))[:length]


def _at_peak(samples: Samples, peak_db: float) -> Samples:
    scaled: Samples = samples * np.float32(10 ** (peak_db / 20) / (np.abs(samples).max() + 1e-12))
    return scaled


def _overload(samples: Samples, place: np.random.Generator) -> Samples:
    """Hard or soft clipping of 0.2 to 10% of the samples."""
    limit = np.float32(np.quantile(np.abs(samples[::7]), 1 - 0.002 * 50 ** place.random()) + 1e-9)
    clipped = samples.clip(-limit, limit) if place.random() < 0.6 else limit * np.tanh(samples / limit)
    return _at_peak(clipped, -3)


def _telephone_line(samples: Samples, place: np.random.Generator) -> Samples:
    """A mobile, internet or land line."""
    line = str(place.choice(["gsm", "opus", "mu-law", "a-law"], p=[0.55, 0.12, 0.2, 0.13]))
    if line == "gsm":
        return gsm(samples)
    return transcode(samples, NARROW_RATE, line, int(place.choice(CODECS[line].bit_rates)))


def _interpolate(samples: Samples, rate: int, place: np.random.Generator) -> Samples:
    """Down to a low rate, then up to 16 kHz by straight lines or by repeating samples."""
    low_rate = min(rate, int(place.choice([8000, 8000, 11025, 12000])))
    low = soxr.resample(samples, rate, low_rate)
    times = np.arange(len(samples) * WIDE_RATE // rate) * (low_rate / WIDE_RATE)
    times = times if place.random() < 0.75 else np.floor(times)
    return np.asarray(np.interp(times, np.arange(len(low)), low), np.float32)
