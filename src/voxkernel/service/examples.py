"""Takes of words, in each form that a caller may give them."""

import os
from collections.abc import Iterable, Mapping

from voxkernel.audio.decode import as_clip
from voxkernel.audio.recording import Audio, Clip
from voxkernel.errors import BadRequest
from voxkernel.service.voices import clean_name
from voxkernel.words.options import MAX_TAKES

# A folder of WORD/*.ext or a table with path and word; (word, audio) pairs; or each word's list of audio.
type Examples = str | os.PathLike[str] | Iterable[tuple[str, Audio]] | Mapping[str, list[Audio]]


def as_pairs(
    examples: Examples, channel: int | None = None, encoding: str | None = None
) -> list[tuple[str, Clip]]:
    given: Iterable[tuple[str, Audio]]
    if isinstance(examples, str | os.PathLike):
        from voxkernel.corpus.corpora import read_words

        given = read_words(examples, encoding=encoding)
    elif isinstance(examples, Mapping):
        given = [
            (word, audio)
            for word, takes in examples.items()
            for audio in (takes if isinstance(takes, list) else [takes])
        ]
    else:
        given = examples
    pairs = [(clean_name(word), as_clip(audio, channel)) for word, audio in given]
    if not 1 <= len(pairs) <= MAX_TAKES:
        raise BadRequest(f"Give 1 to {MAX_TAKES} takes, not {len(pairs)}.")
    return pairs


def by_word(
    examples: Examples, encoding: str | None = None, channel: int | None = None
) -> dict[str, list[Clip]]:
    takes: dict[str, list[Clip]] = {}
    for word, clip in as_pairs(examples, channel, encoding):
        takes.setdefault(word, []).append(clip)
    return takes
