"""Kaldi data directories: wav.scp and utt2spk, with segments and spk2gender if they are there."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.clips import ClipFinder, Utterance
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.tables import ListPath, open_lines

_Entries = dict[str, tuple[int, str]]  # a key's line, and the rest of that line


def is_data_directory(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read_data_directory(folder: Path, faults: Faults, root: ListPath | None) -> list[Utterance]:
    recordings = _recordings(folder / "wav.scp", faults, root)
    segmented = (folder / "segments").is_file()
    clips = _segments(folder / "segments", recordings, faults) if segmented else recordings
    sexes = _sexes(folder / "spk2gender", faults)
    utterances = []
    for name, (line, speaker) in _entries(folder / "utt2spk", faults).items():
        if name not in clips:
            where = "segments" if segmented else "wav.scp"
            faults.add(folder / "utt2spk", line, f"{quote(name)} is not in {where}. Add it, or remove it.")
            continue
        clip, session = clips[name]
        utterances.append(Utterance(name, replace(clip, sex=sexes.get(speaker)), speaker, session))
    if not utterances:
        faults.add(folder / "utt2spk", 0, "names no utterance. Write `utterance speaker` on each line.")
    return utterances


def _entries(path: Path, faults: Faults) -> _Entries:
    entries: _Entries = {}
    with open_lines(path) as lines:
        for line, text in enumerate(lines, 1):
            match text.strip().split(maxsplit=1):
                case [] | ["#", *_]:
                    pass
                case [key]:
                    faults.add(path, line, f"nothing follows {quote(key)}. Complete the line, or remove it.")
                case [key, _] if key in entries:
                    faults.add(path, line, f"{quote(key)} is on line {entries[key][0]} too. Remove one.")
                case [key, rest]:
                    entries[key] = line, rest
    return entries


def _recordings(path: Path, faults: Faults, root: ListPath | None) -> dict[str, tuple[Clip, str | None]]:
    recordings: dict[str, tuple[Clip, str | None]] = {}
    finder = ClipFinder(path, faults, root)
    for name, (line, entry) in _entries(path, faults).items():
        cells = _sph2pipe(entry) if entry.endswith("|") else {"path": entry.strip('"')}
        if cells is None:
            faults.add(
                path,
                line,
                f"{quote(entry)} is a command, and commands are never run. "
                "Give the audio file's path: any common format is read directly.",
            )
            recordings[name] = Clip(entry), None
            continue
        recordings[name] = finder.clip(line, _from_recipe(cells["path"], finder), cells), None
    return recordings


def _from_recipe(name: str, finder: ClipFinder) -> str:
    """Kaldi's relative paths start at the recipe's folder, which is above data/NAME."""
    places = () if finder.root is not None else finder.path.resolve().parents[:3]
    return next((str(path) for place in places if (path := finder.files.find(place, name))), name)


def _sph2pipe(command: str) -> dict[str, str] | None:
    """The path, channel and times of a lone `sph2pipe [-f wav] [-p] [-c N] [-t A:B] FILE |`."""
    try:
        program, *words = shlex.split(command[:-1])
    except ValueError:
        return None
    if program.rpartition("/")[2] != "sph2pipe" or re.search(r"[|;&<>`$]", command[:-1]):
        return None
    cells: dict[str, str] = {}
    while words:
        match words:
            case ["-p", *words] | ["-f", _, *words]:
                pass
            case ["-c", channel, *words]:
                cells["channel"] = channel
            case ["-t", times, *words]:
                cells["start"], _, cells["end"] = times.partition(":")
            case [name, *words] if not name.startswith("-") and "path" not in cells:
                cells["path"] = name
            case _:
                return None
    return cells if "path" in cells else None


def _segments(
    path: Path, recordings: dict[str, tuple[Clip, str | None]], faults: Faults
) -> dict[str, tuple[Clip, str | None]]:
    finder = ClipFinder(path, faults, utterances={name: clip for name, (clip, _) in recordings.items()})
    segments: dict[str, tuple[Clip, str | None]] = {}
    for name, (line, entry) in _entries(path, faults).items():
        segments[name] = Clip(name), None
        match entry.split():
            case [recording, start, end, *channel] if recording in recordings and len(channel) < 2:
                cells = {"start": start, "end": "" if re.fullmatch(r"-1(\.0*)?", end) else end}
                if channel:  # Kaldi counts these from 0
                    cells["channel"] = {"0": "1", "1": "2"}.get(channel[0], f"{channel[0]} (from 0)")
                segments[name] = replace(finder.clip(line, recording, cells), name=name), recording
            case [recording, _, _, *_] if recording not in recordings:
                faults.add(path, line, f"{quote(recording)} is not in wav.scp. Add it, or remove this line.")
            case _:
                faults.add(path, line, "expected `utterance recording start end`. Correct the line.")
    return segments


def _sexes(path: Path, faults: Faults) -> dict[str, str | None]:
    entries = _entries(path, faults) if path.is_file() else {}
    return {speaker: ClipFinder(path, faults).sex(line, cell) for speaker, (line, cell) in entries.items()}
