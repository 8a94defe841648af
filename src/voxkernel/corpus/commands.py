"""The file behind a shell command that only converts it. Commands are read, and never run.

Rate, sample size and mixing down to one channel are conversions: the file is heard as it is. Anything else
that changes the sound, and any word that is not known here, makes the command one that cannot be read.
"""

import re
import shlex
from collections.abc import Callable
from itertools import groupby

from voxkernel.corpus.cells import is_audio_name
from voxkernel.corpus.faults import quote

type Cells = dict[str, str]  # path, and perhaps channel, start and end: as in a row of a table

_PIPED = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")


class NotAConversion(ValueError):
    """Its text is the fault to report."""


class _Unknown(ValueError):
    """Its text is the word that was not understood, if there is one."""


def converted_file(command: str) -> Cells:
    """What a command, or a pipeline of them, would read."""
    try:
        first, *later = [_stage(words) for words in _stages(command)]
        if first["path"] in _PIPED or any(stage["path"] not in _PIPED for stage in later):
            raise _Unknown
    except ValueError as error:
        because = f" ({quote(str(error))})" if isinstance(error, _Unknown) and str(error) else ""
        raise NotAConversion(
            f"{quote(command)} does more than convert one file{because}, and commands are never run. "
            "Run it yourself, and give the path of its result: any common format is read directly."
        ) from None
    for stage in later:
        first = stage | first  # once a channel is taken, it is the only one
    return first


def _stages(command: str) -> list[list[str]]:
    lexer = shlex.shlex(re.sub(r"\s2> ?/dev/null", " ", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = list(lexer)
    for word in words:
        if "`" in word or (word != "|" and not word.strip(lexer.punctuation_chars)):
            raise _Unknown(word)
    return [list(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def _stage(words: list[str]) -> Cells:
    program = words[0].rpartition("/")[2]
    if program not in _PROGRAMS:
        raise _Unknown(program)
    cells = _PROGRAMS[program](words[1:])
    if "path" not in cells:
        raise _Unknown
    return cells


def _is_file(word: str) -> bool:
    return word == "-" or not word.startswith("-")


def _is_plain(kind: str, *, reading: bool) -> bool:
    """Whether a file type describes itself and, if it is written, loses nothing."""
    return kind in ("wav", "wavpcm", "flac", "sph") or (
        reading and is_audio_name(f".{kind}", headerless=False)
    )


def _cat(words: list[str]) -> Cells:
    if len(words) != 1 or not _is_file(words[0]):
        raise _Unknown
    return {"path": words[0]}


def _flac(words: list[str]) -> Cells:
    quiet = re.compile(r"-[cdsfF]+|--(stdout|decode|silent|totally-silent|force|decode-through-errors)")
    files = [word for word in words if not quiet.fullmatch(word)]
    if unknown := [word for word in files if not _is_file(word)]:
        raise _Unknown(unknown[0])
    return _cat(files)


def _sph2pipe(words: list[str]) -> Cells:
    cells: Cells = {}
    while words:
        match words:
            case ["-p", *words] | ["-f", _, *words]:
                pass
            case ["-c", channel, *words]:
                cells["channel"] = channel
            case ["-t", times, *words]:
                cells["start"], _, cells["end"] = times.partition(":")
            case [name, *words] if _is_file(name) and "path" not in cells:
                cells["path"] = name
            case [word, *_]:
                raise _Unknown(word)
    return cells


def _ffmpeg(words: list[str]) -> Cells:
    cells: Cells = {}
    while words:
        match words:
            case ["-v" | "-loglevel" | "-threads", _, *words]:
                pass
            case ["-nostdin" | "-nostats" | "-hide_banner" | "-y" | "-vn" | "-bitexact", *words]:
                pass
            case ["-f", kind, *words] if _is_plain(kind, reading="path" not in cells):
                pass
            case ["-i", name, *words] if "path" not in cells:
                cells["path"] = name
            case ["-acodec" | "-c:a" | "-codec:a", codec, *words] if re.fullmatch(r"pcm_[sf]\d\d\w+", codec):
                pass
            case ["-ar" | "-ac" | "-ab" | "-b:a" | "-sample_fmt", _, *words] if "path" in cells:
                pass
            case ["-map_channel", "0.0.0" | "0.0.1" as channel, *words] if "channel" not in cells:
                cells["channel"] = str(int(channel[-1]) + 1)
            case [output, *words] if output in _PIPED:
                pass
            case [word, *_]:
                raise _Unknown(word)
    return cells


def _sox(words: list[str]) -> Cells:
    """`sox [options] FILE [options] - [effects]`"""
    files: list[str] = []
    while words and len(files) < 2:
        match words:
            case ["-t" | "--type", kind, *words] if _is_plain(kind, reading=not files):
                pass
            case [flag, *words] if re.fullmatch(r"-V\d?|-[qDRG]|--no-dither|--ignore-length|-twav", flag):
                pass
            case ["-r" | "--rate" | "-b" | "--bits" | "-c" | "--channels", _, *words] if files:
                pass  # before the input's name, they would overrule its header
            case [flag, *words] if files and re.fullmatch(
                r"-[rbc]\d+k?|-[sL2]|--(rate|bits|channels)=.+", flag
            ):
                pass
            case ["-e" | "--encoding", kind, *words] if files and kind.startswith(("si", "un", "fl")):
                pass
            case [name, *words] if _is_file(name):
                files.append(name)
            case [word, *_]:
                raise _Unknown(word)
    if len(files) < 2 or files[1] not in _PIPED:
        raise _Unknown
    return {"path": files[0], **_sox_effects(words)}


def _sox_effects(words: list[str]) -> Cells:
    cells: Cells = {}
    while words:
        match words:
            case ["channels", "1", *words] | ["remix", "-" | "1,2" | "1-2", *words]:
                pass
            case ["remix", channel, *words] if channel.isdecimal():
                cells.setdefault("channel", channel)
            case ["rate", "-q" | "-l" | "-m" | "-h" | "-v", *rest]:
                words = ["rate", *rest]
            case ["rate", rate, *words] if rate[0].isdecimal():
                pass
            case [word, *_]:
                raise _Unknown(word)
    return cells


_PROGRAMS: dict[str, Callable[[list[str]], Cells]] = {
    "cat": _cat,
    "ffmpeg": _ffmpeg,
    "flac": _flac,
    "sox": _sox,
    "sph2pipe": _sph2pipe,
}
