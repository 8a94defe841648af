"""A recording with its speech found: what every front end starts from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from voxkernel.arrays import Frames, Mask, Samples
from voxkernel.audio.decode import read_pieces
from voxkernel.audio.recording import Audio, Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend.bands import band_powers
from voxkernel.frontend.bandwidth import is_narrowband
from voxkernel.frontend.quality import Quality
from voxkernel.frontend.vad import find_activity


@dataclass(frozen=True, eq=False)
class Speech:
    """Remembers what was computed from it, so fused systems share the work."""

    recording: Recording
    mask: Mask  # (T,), one for each whole 25 ms frame, every 10 ms; the same at any rate
    quality: Quality
    _samples: dict[int, Samples] = field(default_factory=dict, init=False, repr=False)
    _frames: dict[object, Frames] = field(default_factory=dict, init=False, repr=False)

    def samples(self, rate: int) -> Samples:
        """The whole recording, pauses included, at `rate`."""
        if rate not in self._samples:
            self._samples[rate] = resample(self.recording.samples, self.recording.rate, rate)
        return self._samples[rate]

    def frames(self, frontend: Callable[["Speech"], Frames]) -> Frames:
        """`frontend(self)`, computed once for equal front ends."""
        if frontend not in self._frames:
            self._frames[frontend] = frontend(self)
        return self._frames[frontend]


def detect_speech(recording: Recording) -> Speech:
    """Never refuses: for silence, noise or tones the mask is empty and `quality.seconds` is 0."""
    powers = band_powers(recording.samples, recording.rate)
    activity = find_activity(powers)
    mask = activity.mask
    return Speech(recording, mask, Quality(int(mask.sum()) / 100, is_narrowband(powers, mask), activity.snr_db))


def speech_pieces(audio: Audio, *, min_seconds: float) -> Iterator[Speech]:
    """The pieces that hold speech. Raises after the last one if they hold less than `min_seconds`."""
    seconds, source = 0.0, "audio"
    for recording in read_pieces(audio):
        speech, source = detect_speech(recording), recording.source
        seconds += speech.quality.seconds
        if speech.quality.seconds:
            yield speech
    if not seconds:
        raise NoSpeech(f"{source}: no speech: only silence, noise or tones. Record it again.")
    if seconds < min_seconds:
        raise TooLittleSpeech(f"{source}: too short: {seconds:.1f} s of speech, need {min_seconds:.1f} s.")
