"""Recordings by key, from any mix of audio files, folders and corpora. No speaker is needed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import composed, is_audio_name
from voxkernel.corpus.corpora import gather_corpus, table_in
from voxkernel.corpus.faults import Faults
from voxkernel.corpus.folders import audio_files
from voxkernel.corpus.kaldi import is_data_directory
from voxkernel.corpus.tables import ListPath

NOT_IN_KEYS = re.compile(r"[\s/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LIST_SUFFIXES = {".csv", ".tsv", ".txt", ".lst", ".list", ".scp", ".json", ".jsonl", ".gz"}


def read_recordings(sources: Sequence[ListPath], encoding: str | None = None) -> dict[str, Clip]:
    """Each recording once. Its key is its corpus's id or else as much of its path as tells it apart.

    All that are missing are reported before any work.
    """
    found: dict[Clip, str | None] = {}
    with Faults() as faults:
        for source in sources:
            path = Path(source).parent.resolve() / Path(source).name
            if not path.exists():
                faults.add(source, 0, "no such file. Check the path.")
            elif _is_corpus(path):
                utterances = gather_corpus(path, faults, None, encoding)
                found |= {one.clip: None if is_audio_name(one.id) else one.id for one in utterances}
            else:
                files = [file for _, file in audio_files(path, faults)] if path.is_dir() else [path]
                found |= dict.fromkeys(map(Clip, files))
    return _keyed(found)


def as_key(parts: Sequence[str]) -> str:
    """The parts of a path as one word that a Kaldi archive can hold."""
    return NOT_IN_KEYS.sub("_", composed("-".join(parts)))


def _is_corpus(path: Path) -> bool:
    if path.is_dir():
        return is_data_directory(path) or table_in(path) is not None
    return path.suffix.lower() in _LIST_SUFFIXES


def _keyed(ids: dict[Clip, str | None]) -> dict[str, Clip]:
    paths = [Path(str(clip.source)).absolute() for clip in ids]
    shared = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    for spellings in (
        [[path.stem] for path in paths],
        [path.with_suffix("").parts[shared:] for path in paths],
        [path.parts[shared:] for path in paths],
    ):
        keys = [
            as_key(own.split("/") if own else parts)
            for own, parts in zip(ids.values(), spellings, strict=True)
        ]
        if len(set(keys)) == len(keys):
            return dict(zip(keys, ids, strict=True))
    numbered = enumerate(zip(ids, paths, strict=True), 1)
    return {as_key([ids[clip] or path.stem, str(number)]): clip for number, (clip, path) in numbered}
