"""Examples of words: a folder of WORD/*.ext, or a table with path and word."""

from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.clips import ClipFinder
from voxkernel.corpus.corpora import MANIFEST
from voxkernel.corpus.faults import Faults
from voxkernel.corpus.folders import audio_files
from voxkernel.corpus.layouts import PATH_HEADINGS, Form
from voxkernel.corpus.tables import ListPath, read_table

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
