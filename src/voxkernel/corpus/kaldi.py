"""Kaldi data directories: wav.scp and utt2spk, with segments and spk2gender if they are there."""

import re
from dataclasses import replace
from pathlib import Path

from voxkernel.audio.recording import Clip
from voxkernel.corpus.clips import ClipFinder, Utterance
from voxkernel.corpus.commands import NotAConversion, converted_file
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.text import open_lines

_Entries = dict[str, tuple[int, str]]  # a key's line, and the rest of that line
_Clips = dict[str, tuple[Clip, str | None]]  # with their sessions


def is_data_directory(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read_data_directory(
    folder: Path, faults: Faults, root: ListPath | None, encoding: str | None = None
) -> list[Utterance]:
    def entries(name: str) -> _Entries:
        return _entries(folder / name, faults, encoding)

    clips = _recordings(entries("wav.scp"), ClipFinder(folder / "wav.scp", faults, root))
    if segmented := (folder / "segments").is_file():
        clips = _segments(folder / "segments", entries("segments"), clips, faults)
    finder = ClipFinder(folder / "spk2gender", faults)
    listed = entries("spk2gender") if finder.path.is_file() else {}
    sexes = {speaker: finder.sex(line, cell) for speaker, (line, cell) in listed.items()}
    utterances = []
    for name, (line, speaker) in entries("utt2spk").items():
        if name not in clips:
            where = "segments" if segmented else "wav.scp"
            faults.add(folder / "utt2spk", line, f"{quote(name)} is not in {where}. Add it, or remove it.")
            continue
        clip, session = clips[name]
        utterances.append(Utterance(name, replace(clip, sex=sexes.get(speaker)), speaker, session))
    if not utterances:
        faults.add(folder / "utt2spk", 0, "names no utterance. Write `utterance speaker` on each line.")
    return utterances


def _entries(path: Path, faults: Faults, encoding: str | None) -> _Entries:
    entries: _Entries = {}
    with open_lines(path, encoding) as lines:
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


def _recordings(entries: _Entries, finder: ClipFinder) -> _Clips:
    recordings: _Clips = {}
    for name, (line, entry) in entries.items():
        try:
            cells = converted_file(entry) if entry.endswith("|") else {"path": entry.strip('"')}
            recordings[name] = finder.clip(line, cells["path"], cells), None
        except NotAConversion as error:
            finder.faults.add(finder.path, line, str(error))
            recordings[name] = Clip(entry), None
    return recordings


def _segments(path: Path, entries: _Entries, recordings: _Clips, faults: Faults) -> _Clips:
    whole = {name: replace(clip, start=None, end=None) for name, (clip, _) in recordings.items()}
    finder = ClipFinder(path, faults, utterances=whole)
    segments: _Clips = {}
    for name, (line, entry) in entries.items():
        segments[name] = Clip(name), None
        match entry.split():
            case [recording, start, end, *channel] if recording in recordings and len(channel) < 2:
                cells = {"start": start, "end": "" if re.fullmatch(r"-1(\.0*)?", end) else end}
                if channel:  # Kaldi counts these from 0
                    cells["channel"] = {"0": "1", "1": "2"}.get(channel[0], f"{channel[0]} (from 0)")
                clip = _within(recordings[recording][0], finder.clip(line, recording, cells))
                segments[name] = replace(clip, name=name), recording
            case [recording, _, _, *_] if recording not in recordings:
                faults.add(path, line, f"{quote(recording)} is not in wav.scp. Add it, or remove this line.")
            case _:
                faults.add(path, line, "expected `utterance recording start end`. Correct the line.")
    return segments


def _within(recording: Clip, segment: Clip) -> Clip:
    """A segment's times count from where its recording starts."""
    offset = recording.start or 0
    end = recording.end if segment.end is None else offset + segment.end
    return replace(segment, start=offset + (segment.start or 0), end=end)
