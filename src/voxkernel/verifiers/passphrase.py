"""How the pass-phrase system hears: one short utterance, down to a single word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voxkernel.archive import stored
from voxkernel.audio.decode import read_pieces
from voxkernel.audio.recording import Audio, Recording
from voxkernel.errors import NoSpeech, TooLarge
from voxkernel.frontend.endpoints import find_sound, loud_level
from voxkernel.frontend.quality import Quality
from voxkernel.frontend.runs import widen
from voxkernel.frontend.speech import FRAMES_PER_SECOND, Speech, detect_speech
from voxkernel.verifiers.hearing import Heard
from voxkernel.verifiers.system import Extractor, System

PASSPHRASE = "passphrase"  # the system's name in a model and a profile
MAX_SECONDS = 15  # of sound in one take

_MARGIN_FRAMES = 4  # kept around the sound, so that smoothing sees how it starts and ends
_BEST_SNR_DB = 60.0


@stored("phrase-extractor")
@dataclass(frozen=True, eq=False)
class PhraseExtractor(Extractor):
    def hear(self, audio: Audio) -> Iterator[Heard]:
        """The one take in a recording."""
        pieces = read_pieces(audio)
        recording = next(pieces)
        if next(pieces, None) is not None:
            raise _too_long(recording)
        take = find_take(recording, self.min_seconds)
        if not detect_speech(recording).quality.seconds:
            raise NoSpeech(
                f"{recording.source}: no speech: only noise or tones. Check the microphone and say the "
                "pass-phrase again, with a moment of quiet before and after."
            )
        yield take


def is_passphrase(system: System) -> bool:
    return isinstance(system.extractor, PhraseExtractor)


def find_take(recording: Recording, min_seconds: float) -> Heard:
    found = find_sound(recording, min_seconds=min_seconds)
    seconds = np.count_nonzero(found.mask) / FRAMES_PER_SECOND
    if seconds > MAX_SECONDS:
        raise _too_long(recording)
    snr_db = -10 * np.log10(found.noise.mean() / loud_level(found.power, found.noise) + 1e-12)
    quality = Quality(float(seconds), found.narrowband, min(float(snr_db), _BEST_SNR_DB))
    return Heard(Speech(recording, widen(found.mask, _MARGIN_FRAMES, _MARGIN_FRAMES), quality))


def _too_long(recording: Recording) -> TooLarge:
    return TooLarge(
        f"{recording.source}: too long for a pass-phrase, which has at most {MAX_SECONDS} s of sound. "
        "Give a recording of the phrase alone, said once."
    )
