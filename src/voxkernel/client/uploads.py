"""Any audio that `Service` takes, as the files and options of one request."""

import io
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from voxkernel.audio.decode import as_clip, clip_name, read_audio
from voxkernel.audio.recording import Audio, Clip
from voxkernel.audio.sound import Block
from voxkernel.audio.sources import array_sound, open_view

type Files = list[tuple[str, tuple[str, IO[bytes]]]]  # a multipart field, a file's name and its content
_READING = ("channel", "start", "end", "format", "rate")


def uploads(audio: Sequence[Audio], opened: ExitStack) -> tuple[Files, dict[str, Any]]:
    """A request has one set of options, so clips that need different ones are decoded here."""
    clips = [as_clip(each) for each in audio]
    readings = [{option: getattr(clip, option) for option in _READING} for clip in clips]
    if readings[1:] == readings[:-1]:
        contents = [_as_file(clip, opened) for clip in clips]
        reading = readings[0] if readings else {}
    else:
        contents = [_decoded(clip) for clip in clips]
        reading = {"channel": 1}
    return [("audio", (_name(clip), each)) for clip, each in zip(clips, contents, strict=True)], reading


def _name(clip: Clip) -> str:
    """A file's name on disk need not be UTF-8."""
    return clip_name(clip).encode(errors="replace").decode()


def _as_file(clip: Clip, opened: ExitStack) -> IO[bytes]:
    if isinstance(clip.source, tuple):
        sound = array_sound(clip.source, clip_name(clip))
        return _wav(np.concatenate([*sound.blocks]), sound.rate)
    file: IO[bytes] = opened.enter_context(open_view(clip.source, clip_name(clip))).file
    return file


def _decoded(clip: Clip) -> IO[bytes]:
    """The talker is on the first channel, and any other side of the call on the second."""
    recording = read_audio(clip)
    sides = [side for side in (recording.samples, recording.other_side) if side is not None]
    return _wav(np.column_stack(sides), recording.rate)


def _wav(samples: Block, rate: int) -> IO[bytes]:
    import soundfile

    soundfile.write(wav := io.BytesIO(), samples, rate, "FLOAT", format="WAV")
    return wav
