"""From audio to the sound of a word, and from sounds to a larger vocabulary."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from voxkernel.audio.decode import read_pieces
from voxkernel.audio.recording import Audio
from voxkernel.errors import RepeatedAudio, TooLarge
from voxkernel.frontend.endpoints import find_sound
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.results import Added, Skipped
from voxkernel.words.sounds import WordSound
from voxkernel.words.vocabulary import Vocabulary

MAX_SECONDS = 60


@dataclass(frozen=True, eq=False)
class WordClip:
    file: str
    digest: str
    sound: WordSound


def read_word(audio: Audio, bands: FrontEnd) -> WordClip:
    """Read a recording of one word."""
    recording = next(read_pieces(audio))
    if recording.seconds > MAX_SECONDS:
        raise TooLarge(
            f"{recording.source}: too long: the limit for one word is {MAX_SECONDS} s. "
            "Cut the word out; for a long recording of commands, use `words listen`."
        )
    digest = hashlib.sha256(recording.samples.tobytes()).hexdigest()[:32]
    return WordClip(recording.source, digest, WordSound.of(find_sound(recording, bands=bands)))


def taught(
    vocabulary: Vocabulary, examples: Iterable[tuple[str, WordClip]]
) -> tuple[Vocabulary, list[Added], list[Skipped]]:
    """A recording counts once: under its own word it is skipped, and from another word it moves."""
    added: dict[str, Added] = {}
    skipped = []
    known = {take.digest: take for take in vocabulary.takes}
    for word, clip in examples:
        before = known.get(clip.digest)
        if before and (before.word == word or clip.digest in added):
            message = f"{clip.file}: taught already, as take {before.number} of {before.word!r}."
            skipped.append(Skipped(clip.file, word, RepeatedAudio.code, message))
            continue
        vocabulary = vocabulary.with_take(word, clip.file, clip.digest, clip.sound)
        take = known[clip.digest] = vocabulary.takes[-1]
        added[clip.digest] = Added(clip.file, word, take.number, before.word if before else None)
    return vocabulary, list(added.values()), skipped
