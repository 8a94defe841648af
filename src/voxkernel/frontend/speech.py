"""A recording with its speech found and measured: what every front end starts from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Frames, Mask, Samples, Vector, Vectors
from voxkernel.audio.decode import NARROW_RATE, WIDE_RATE, read_pieces
from voxkernel.audio.recording import Audio, Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend.bands import band_powers, is_narrowband
from voxkernel.frontend.music import find_music
from voxkernel.frontend.vad import find_activity
from voxkernel.frontend.voice import WORD_FRAMES, find_beeps, is_voice


@stored("quality")
@dataclass(frozen=True)
class Quality:
    """How much speech there is, and how good: what calibration needs to know."""

    seconds: float  # of speech
    narrowband: bool  # the signal stops near 4 kHz, whatever the file's rate
    snr_db: float  # speech level over the noise floor

    def __add__(self, other: Quality) -> Quality:
        seconds = self.seconds + other.seconds
        snr_db = (self.seconds * self.snr_db + other.seconds * other.snr_db) / max(seconds, 1e-9)
        return Quality(seconds, self.narrowband or other.narrowband, snr_db)

    def __mul__(self, weight: float) -> Quality:
        return replace(self, seconds=self.seconds * weight)


# What makes a recording a telephone one: its bandwidth, or first the `condition` that its list gave.
ConditionRule = Literal["bandwidth", "labels"]

FRAMES_PER_SECOND = 100
_IS_TELEPHONE = {
    **dict.fromkeys(["phone", "telephone", "tel", "call", "phonecall", "cts"], True),
    **dict.fromkeys(["interview", "int", "microphone", "mic"], False),
}
_GLIMPSE_SECONDS = 0.5  # in less, a vowel may fill the recording and leave no floor to stand out from


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording and its speech frames. It keeps the features made from it, so fused parts share them."""

    recording: Recording
    mask: Mask  # (T,), one for each whole 25 ms frame, every 10 ms; the same at any rate
    quality: Quality
    _samples: dict[int, Samples] = field(default_factory=dict, init=False, repr=False)
    _frames: dict[object, Frames] = field(default_factory=dict, init=False, repr=False)
    _tracks: dict[object, Vectors | None] = field(default_factory=dict, init=False, repr=False)

    def samples(self, rate: int) -> Samples:
        """The whole recording, pauses included, at `rate`."""
        if rate not in self._samples:
            self._samples[rate] = resample(self.recording.samples, self.recording.rate, rate)
        return self._samples[rate]

    def frames(self, frontend: Callable[[Speech], Frames]) -> Frames:
        """`frontend(self)`, computed once for equal front ends."""
        if frontend not in self._frames:
            self._frames[frontend] = frontend(self)
        return self._frames[frontend]

    def vector(self, frontend: Callable[[Speech], Frames], embedder: Any) -> Vector:
        """The embedder's vector of the front end's frames."""
        if not hasattr(embedder, "embed_with_track"):
            return np.asarray(embedder.embed(self.frames(frontend)), np.float32)
        vector, self._tracks[frontend, embedder.digest] = embedder.embed_with_track(self.frames(frontend))
        return np.asarray(vector, np.float32)

    def track(self, frontend: Callable[[Speech], Frames], digest: str) -> Vectors | None:
        """Vectors at even steps through the frames, if the network of this digest gave them."""
        return self._tracks.get((frontend, digest))

    def cut(self, start: int, stop: int) -> Speech:
        """These frames alone."""
        recording, mask = self.recording, self.mask[start:stop]
        at = slice(start * recording.rate // 100, -(-(10 * stop + 15) * recording.rate // 1000))
        other_side = None if recording.other_side is None else recording.other_side[at]
        quality = replace(self.quality, seconds=np.count_nonzero(mask) / FRAMES_PER_SECOND)
        return Speech(replace(recording, samples=recording.samples[at], other_side=other_side), mask, quality)

    @property
    def sex(self) -> str | None:
        return self.recording.sex


def detect_speech(recording: Recording) -> Speech:
    """Never refuses: for silence, noise, tones or music the mask is empty and `quality.seconds` is 0."""
    rate = recording.rate if recording.rate == NARROW_RATE else WIDE_RATE
    samples = resample(recording.samples, recording.rate, rate)
    powers = band_powers(samples, rate)
    activity = find_activity(powers)
    tones = find_beeps(samples, rate, activity.mask) | find_music(samples, rate, activity.mask)
    if tones.any():  # they may have set the level that speech was measured against
        activity = find_activity(powers * ~tones[:, None])
    mask = activity.mask & is_voice(samples, rate, powers, activity.mask)
    seconds = np.count_nonzero(mask) / FRAMES_PER_SECOND
    return Speech(recording, mask, Quality(float(seconds), is_narrowband(powers, mask), activity.snr_db))


def speech_pieces(audio: Audio, *, min_seconds: float) -> Iterator[Speech]:
    """The pieces that hold speech. Raises after the last one if they hold less than `min_seconds`."""
    seconds = length = longest = 0.0
    for recording in read_pieces(audio):
        speech = detect_speech(recording)
        seconds += speech.quality.seconds
        length += recording.seconds
        longest = max(longest, speech.quality.seconds)
        if speech.quality.seconds:
            yield speech
    # Stray knocks in the pieces of a long recording, each too brief to judge, must not add up to speech.
    if longest < WORD_FRAMES / FRAMES_PER_SECOND:
        seconds = longest
    if not seconds and length >= _GLIMPSE_SECONDS:
        raise NoSpeech(
            f"{recording.source}: no speech: only silence, noise, tones, music or whispering. "
            "Check the microphone and record again, speaking aloud."
        )
    if not seconds or seconds < min_seconds:
        raise TooLittleSpeech(
            f"{recording.source}: too short: found {seconds:.2f} s of speech, need {min_seconds:g} s. "
            "Record again and speak for longer."
        )


def with_condition(speech: Speech, rule: ConditionRule) -> Speech:
    """The speech, marked as a call or an interview: by its list if that says, and else by its bandwidth."""
    telephone = _IS_TELEPHONE.get(speech.recording.condition or "", speech.quality.narrowband)
    recording = replace(speech.recording, condition="phone" if telephone else "interview")
    quality = replace(speech.quality, narrowband=telephone) if rule == "labels" else speech.quality
    return replace(speech, recording=recording, quality=quality)
