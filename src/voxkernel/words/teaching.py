"""From audio to the sound of a word, and from sounds to a larger vocabulary."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from voxkernel.audio.decode import read_pieces
from voxkernel.audio.recording import Audio
from voxkernel.errors import RepeatedAudio, TaughtAsAnother, TooLarge
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.words.finding import find_word
from voxkernel.words.results import Added, Skipped
from voxkernel.words.sounds import WordSound
from voxkernel.words.splitting import separate_takes
from voxkernel.words.vocabulary import Take, Vocabulary, mark

MAX_SECONDS = 60
REMOVED = "removed_before"  # why a folder's file is skipped


@dataclass(frozen=True, eq=False)
class WordClip:
    file: str
    digest: str
    sound: WordSound


def read_word(audio: Audio, bands: FrontEnd, *, to_teach: bool = False) -> WordClip:
    """Read a recording of one word."""
    recording = next(read_pieces(audio, allow_clipping=True))
    if recording.seconds > MAX_SECONDS:
        raise TooLarge(
            f"{recording.source}: too long: the limit for one word is {MAX_SECONDS} s. "
            "Cut the word out; for a long recording of commands, use `words listen`."
        )
    sound = find_word(recording, bands, to_teach=to_teach)
    return WordClip(recording.source, digest_of(recording.samples.tobytes()), sound)


def read_takes(audio: Audio, bands: FrontEnd) -> list[WordClip]:
    """Read a recording of one word, which may be said several times."""
    whole = read_word(audio, bands, to_teach=True)
    sounds = separate_takes(whole.sound, whole.file)
    if len(sounds) == 1:
        return [whole]
    return [
        WordClip(whole.file, digest_of(f"{whole.digest} {place}".encode()), sound)
        for place, sound in enumerate(sounds)
    ]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def taught(
    vocabulary: Vocabulary, examples: Sequence[tuple[str, WordClip]], *, move: bool, keep_edits: bool
) -> tuple[Vocabulary, list[Added], list[Skipped]]:
    """A recording counts once: under its own word it is skipped, and from another word it may `move`.

    With `keep_edits`, as for a folder, what was forgotten, moved or renamed since an earlier lesson stays so.
    """
    renames = vocabulary.renames if keep_edits else {}
    retired = set(vocabulary.retired if keep_edits else ())
    known = {take.digest: take for take in vocabulary.takes}
    listed = {(clip.digest, renames.get(label, label)) for label, clip in examples}
    added, skipped = [], []
    for label, clip in examples:
        word, before = renames.get(label, label), known.get(clip.digest)
        removed = mark(clip.digest, label) in retired
        if before and (removed or (clip.digest, before.word) in listed):
            message = f"{clip.file}: taught already, as take {before.number} of {before.word!r}."
            skipped.append(Skipped(clip.file, word, RepeatedAudio.code, message))
        elif removed:
            message = f"{clip.file}: it was forgotten. To have it back, teach this file by itself."
            skipped.append(Skipped(clip.file, word, REMOVED, message))
        else:
            vocabulary = vocabulary.retiring([before] if before and not keep_edits else [])
            vocabulary = vocabulary.with_take(word, clip.file, clip.digest, clip.sound)
            take = known[clip.digest] = vocabulary.takes[-1]
            added.append(_added(take, before))
    moved = [f"{each.file} is a take of {each.moved_from!r}." for each in added if each.moved_from]
    if moved and not move:
        raise TaughtAsAnother(" ".join([*dict.fromkeys(moved), "Nothing was changed."]))
    return vocabulary, added, skipped


def _added(take: Take, before: Take | None) -> Added:
    return Added(take.file, take.word, take.number, before.word if before else None, take.digest)
