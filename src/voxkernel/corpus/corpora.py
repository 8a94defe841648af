"""Corpora of speakers or of words, as people have them: a table, a folder tree or a Kaldi directory."""

from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import UNSTATED
from voxkernel.corpus.clips import ClipFinder, Utterance
from voxkernel.corpus.faults import Faults, quote, warn_of_case
from voxkernel.corpus.folders import audio_files, read_tree
from voxkernel.corpus.kaldi import is_data_directory, read_data_directory
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import ListPath, read_table
from voxkernel.errors import BadList

__all__ = ["Utterance", "gather_corpus", "read_corpus", "read_words", "table_in"]

MANIFEST = "manifest.csv"
_USUAL_TABLES = (
    MANIFEST,
    "validated.tsv",  # Common Voice
    *(f"{kind}.jsonl{packed}" for kind in ("cuts", "supervisions") for packed in (".gz", "")),  # Lhotse
)
_CORPUS = Form(
    "a header with the columns path and speaker",
    required={"path": PATH_HEADINGS, "speaker": SPEAKER_HEADINGS},
    optional={
        "session": ("session", "sessionid", "chapter", "chapterid"),
        "corpus": ("corpus", "dataset"),
        "id": ("utterance", "utteranceid", "uttid", "utt", "segmentid", "id", "uniqid", "key"),
    },
)


def read_corpus(
    path: ListPath, *, root: ListPath | None = None, encoding: str | None = None
) -> list[Utterance]:
    """Read and check a corpus. Relative paths in a list start at `root`, or else beside the list.

    `encoding` is that of lists with no byte-order mark, if it is not UTF-8.
    """
    with Faults() as faults:
        return gather_corpus(Path(path), faults, root, encoding)


def gather_corpus(
    path: Path, faults: Faults, root: ListPath | None, encoding: str | None = None
) -> list[Utterance]:
    """`read_corpus`, for a caller that is gathering the faults of several lists."""
    path = path.parent if path.name == "wav.scp" else table_in(path) or path
    if is_data_directory(path):
        utterances = read_data_directory(path, faults, root, encoding)
    else:
        utterances = read_tree(path, faults) if path.is_dir() else _read_table(path, faults, root, encoding)
    warn_of_case((utterance.speaker for utterance in utterances), "speaker", path)
    return utterances


def table_in(folder: Path) -> Path | None:
    """The table that a folder stands for, if it has one."""
    if found := [folder / name for name in _USUAL_TABLES if (folder / name).is_file()]:
        return found[0]
    if (folder / "clips").is_dir() and (tables := sorted(folder.glob("*.tsv"))):
        raise BadList(
            f"{folder}: its speakers are in a table, not in folders. Name one, such as {tables[-1]}."
        )
    return None


def _read_table(path: Path, faults: Faults, root: ListPath | None, encoding: str | None) -> list[Utterance]:
    finder = ClipFinder(path, faults, root)
    found: dict[object, tuple[int, Utterance]] = {}
    for line, cells in read_table(path, _CORPUS, faults, encoding=encoding).rows():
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


def read_words(source: ListPath, *, encoding: str | None = None) -> list[tuple[str, Clip]]:
    """Each example's word and audio."""
    path = Path(source)
    if (path / MANIFEST).is_file():
        path /= MANIFEST
    with Faults() as faults:
        return _from_folder(path, faults) if path.is_dir() else _from_table(path, faults, encoding)


def _from_folder(folder: Path, faults: Faults) -> list[tuple[str, Clip]]:
    files = audio_files(folder, faults)
    for parts, path in files:
        if len(parts) != 2:
            faults.add(path, 0, f"is not at WORD/FILE in {folder}. Put it in a folder named after its word.")
    return [(parts[0], Clip(path)) for parts, path in files]


def _from_table(path: Path, faults: Faults, encoding: str | None) -> list[tuple[str, Clip]]:
    finder = ClipFinder(path, faults)
    rows = read_table(path, _WORDS, faults, encoding=encoding).rows()
    return [(cells["word"], finder.clip(line, cells["path"], cells)) for line, cells in rows]
