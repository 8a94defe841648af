"""Corpora as people have them: a table, a folder tree or a Kaldi data directory."""

from pathlib import Path

from voxkernel.corpus.cells import UNSTATED
from voxkernel.corpus.clips import ClipFinder
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.folders import read_tree
from voxkernel.corpus.kaldi import is_data_directory, read_data_directory
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import ListPath, read_table
from voxkernel.corpus.utterance import Utterance

__all__ = ["Utterance", "gather_corpus", "read_corpus"]

MANIFEST = "manifest.csv"
_CORPUS = Form(
    "a header with the columns path and speaker",
    required={"path": PATH_HEADINGS, "speaker": SPEAKER_HEADINGS},
    optional={
        "session": ("session", "sessionid", "chapter", "chapterid"),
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
        session = cells.get("session", "")
        name = cells.get("id") or cells["path"].replace("\\", "/")
        utterance = Utterance(name, clip, cells["speaker"], None if session.lower() in UNSTATED else session)
        first_line, first = found.setdefault(
            (clip.source, clip.channel, clip.start, clip.end), (line, utterance)
        )
        if first.speaker != utterance.speaker:
            problem = f"line {first_line} gives this audio to {quote(first.speaker)}. Remove one of the two."
            faults.add(path, line, problem)
    return [utterance for _, utterance in found.values()]
