"""Finding the one take of a pass-phrase in a recording, down to a single word."""

import numpy as np

from voxkernel.audio.decode import read_pieces
from voxkernel.audio.recording import Audio, Recording
from voxkernel.errors import NoSpeech, TooLarge
from voxkernel.frontend.endpoints import find_sound, loud_level
from voxkernel.frontend.runs import widen
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Quality, Speech, detect_speech

MAX_SECONDS = 15  # of sound in one take

_MARGIN_FRAMES = 4  # kept around the sound, so that smoothing sees how it starts and ends
_BEST_SNR_DB = 60.0
_LONGEST_STEADY_SECONDS = 0.6  # a vowel that was cut out closely


def find_take(audio: Audio, *, min_seconds: float) -> Speech:
    """Raises UnusableAudio unless the recording holds one short utterance."""
    pieces = read_pieces(audio)
    recording = next(pieces)
    if next(pieces, None) is not None:
        raise _too_long(recording)
    found = find_sound(recording, min_seconds=min_seconds)
    seconds = np.count_nonzero(found.mask) / FRAMES_PER_SECOND
    if seconds > MAX_SECONDS:
        raise _too_long(recording)
    # A word that drowns leaves one steady sound, which would match anybody else's in that noise.
    drowned = not found.noise.any() and seconds >= _LONGEST_STEADY_SECONDS
    if drowned or not detect_speech(recording).quality.seconds:
        raise NoSpeech(
            f"{recording.source}: no speech stands out from noise or tones. Check the microphone and record "
            "again, with a moment of quiet before and after."
        )
    snr_db = -10 * np.log10(found.noise.mean() / loud_level(found.power, found.noise) + 1e-12)
    quality = Quality(float(seconds), found.narrowband, min(float(snr_db), _BEST_SNR_DB))
    return Speech(recording, widen(found.mask, _MARGIN_FRAMES, _MARGIN_FRAMES), quality)


def _too_long(recording: Recording) -> TooLarge:
    return TooLarge(
        f"{recording.source}: too long for a pass-phrase, which has at most {MAX_SECONDS} s of sound. "
        "Give a recording of the phrase alone, said once."
    )
