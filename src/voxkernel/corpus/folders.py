"""Corpora kept as folder trees: speaker/session/file, as in LibriSpeech and VoxCeleb, or speaker/file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from voxkernel.audio.headerless import HEAD_BYTES, is_archive
from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import SEXES, composed, is_audio_name
from voxkernel.corpus.clips import Utterance
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.text import open_lines
from voxkernel.errors import BadList

JUNK_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def audio_files(folder: Path, faults: Faults) -> list[tuple[list[str], Path]]:
    """Each audio file under a folder, sorted, with the names that lead to it from there."""
    top = folder.absolute()
    found = [([composed(part) for part in path.relative_to(top).parts], path) for path in _walk(top, faults)]
    if not found:
        raise BadList(f"{folder}: holds no audio files (.wav, .flac, .mp3, ...). Check the path.")
    return sorted(found)


def _walk(folder: Path, faults: Faults, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link that leads back up the tree
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir(), entry.is_file()) for entry in listing]
    except OSError as error:
        faults.add(folder, 0, f"cannot read this folder ({error.strerror}). Mend it, or move it away.")
        return
    for name, is_folder, is_file in entries:
        if name.startswith(".") or name in JUNK_FOLDERS:
            continue
        if is_folder:
            yield from _walk(folder / name, faults, (*above, real))
        elif is_audio_name(name) and not (is_file and _is_model(folder / name)):
            if not is_file:
                faults.add(folder / name, 0, "is a broken link, or not a file. Mend it, or remove it.")
            yield folder / name


def _is_model(path: Path) -> bool:
    """A .vox is Dialogic's audio, or else a model that was saved beside its corpus."""
    if path.suffix.lower() != ".vox":
        return False
    with suppress(OSError), path.open("rb") as file:
        return is_archive(file.read(HEAD_BYTES))
    return False


def read_tree(folder: Path, faults: Faults) -> list[Utterance]:
    files = audio_files(folder, faults)
    # Above speaker/session/file there may be folders for the corpus and its subsets.
    depth = max(0, min(len(parts) for parts, _ in files) - 3)
    sexes = _librispeech_sexes(folder)
    if depth and not sexes and len({tuple(parts[:depth]) for parts, _ in files}) > 1:
        raise BadList(
            f"{folder}: cannot tell which folders are speakers in {quote('/'.join(files[0][0]))}. Give "
            "the folder that holds speaker/session/file, or a table with the columns path and speaker."
        )
    utterances = []
    for parts, path in files:
        if len(parts) == 1:
            faults.add(path, 0, "is in no speaker's folder. Move it into one, or list the files in a table.")
            continue
        speaker, *below = parts[depth:]
        session = f"{speaker}/{below[0]}" if len(below) > 1 else None
        clip = Clip(path, sex=sexes.get(speaker))
        utterances.append(Utterance("/".join(parts[depth:]), clip, speaker, session))
    return utterances


def _librispeech_sexes(folder: Path) -> dict[str, str]:
    """From the lines "ID | SEX | ..." of SPEAKERS.TXT, which lies beside LibriSpeech's subsets."""
    for place in (folder, folder.resolve().parent, folder / "LibriSpeech"):
        if (place / "SPEAKERS.TXT").is_file():
            with open_lines(place / "SPEAKERS.TXT") as lines:
                rows = [[cell.strip().lower() for cell in line.split("|")] for line in lines]
            return {row[0]: SEXES[row[1]] for row in rows if len(row) > 1 and row[1] in SEXES}
    return {}
