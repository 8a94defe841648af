"""Corpora of speakers or of words, as people have them: a table, a folder tree or a Kaldi directory."""

from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import UNSTATED
from voxkernel.corpus.clips import ClipFinder, Utterance
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.folders import audio_files, read_tree
from voxkernel.corpus.kaldi import is_data_directory, read_data_directory
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import ListPath, read_table

__all__ = ["Utterance", "gather_corpus", "read_corpus", "read_words"]

MANIFEST = "manifest.csv"
_CORPUS = Form(
    "a header with the columns path and speaker",
    required={"path": PATH_HEADINGS, "speaker": SPEAKER_HEADINGS},
    optional={
        "session": ("session", "sessionid", "chapter", "chapterid"),
        "corpus": ("corpus", "dataset"),
        "id": ("utterance", "utteranceid", "uttid", "utt", "segmentid", "id"),
    },
)


def read_corpus(path: ListPath, *, root: ListPath | None = None) -> list[Utterance]:
    """Read and check a corpus. Relative paths in a list start at `root`, or else beside the list."""
    with Faults() as faults:
        return gather_corpus(Path(path), faults, root)


def gather_corpus(path: Path, faults: Faults, root: ListPath | None) -> list[Utterance]:
    """`read_corpus`, for a caller that is gathering the faults of several lists."""
    if (path / MANIFEST).is_file():
        return _read_manifest(path / MANIFEST, faults, root)
    if is_data_directory(path):
        return read_data_directory(path, faults, root)
    if path.name == "wav.scp":
        return read_data_directory(path.parent, faults, root)
    return read_tree(path, faults) if path.is_dir() else _read_manifest(path, faults, root)


def _read_manifest(path: Path, faults: Faults, root: ListPath | None) -> list[Utterance]:
    finder = ClipFinder(path, faults, root)
    found: dict[object, tuple[int, Utterance]] = {}
    for line, cells in read_table(path, _CORPUS, faults).rows():
        clip = finder.clip(line, cells["path"], cells)
        session, corpus = (
            None if (cell := cells.get(column, "")).lower() in UNSTATED else cell
            for column in ("session", "corpus")
        )
        name = cells.get("id") or cells["path"].replace("\\", "/")
        utterance = Utterance(name, clip, cells["speaker"], session, corpus)
        first_line, first = found.setdefault(
            (clip.source, clip.channel, clip.start, clip.end), (line, utterance)
        )
        if first.speaker != utterance.speaker:
            problem = f"line {first_line} gives this audio to {quote(first.speaker)}. Remove one of the two."
            faults.add(path, line, problem)
    return [utterance for _, utterance in found.values()]


_WORDS = Form(
    "a header with the columns path and word",
    required={"path": PATH_HEADINGS, "word": ("word", "command", "phrase", "label", "text")},
    optional={},
)


def read_words(source: ListPath) -> list[tuple[str, Clip]]:
    """Each example's word and audio."""
    path = Path(source)
    if (path / MANIFEST).is_file():
        path /= MANIFEST
    with Faults() as faults:
        return _from_folder(path, faults) if path.is_dir() else _from_table(path, faults)


def _from_folder(folder: Path, faults: Faults) -> list[tuple[str, Clip]]:
    files = audio_files(folder, faults)
    for parts, path in files:
        if len(parts) != 2:
            faults.add(path, 0, f"is not at WORD/FILE in {folder}. Put it in a folder named after its word.")
    return [(parts[0], Clip(path)) for parts, path in files]


def _from_table(path: Path, faults: Faults) -> list[tuple[str, Clip]]:
    finder = ClipFinder(path, faults)
    rows = read_table(path, _WORDS, faults).rows()
    return [(cells["word"], finder.clip(line, cells["path"], cells)) for line, cells in rows]
