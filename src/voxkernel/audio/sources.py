"""What audio may come as: a path, bytes or a stream, opened as one seekable file; or an array."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Real
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from voxkernel.audio.sound import BLOCK_VALUES, Block, Sound, check_layout, check_length, check_size
from voxkernel.errors import BadRequest, NoAudio, Unreadable

_CHUNK_BYTES = 1 << 20
_SPOOL_BYTES = 32 << 20  # a longer pipe goes to a temporary file


class View:
    """A file, with a position of its own.

    It has no name, so FFmpeg goes by the content and never by the extension.
    """

    def __init__(self, file: Any) -> None:
        self.file, self._position = file, 0
        file.seek(0, os.SEEK_END)
        self.size: int = file.tell()

    def rewound(self) -> View:
        return View(self.file)

    def read(self, size: int) -> bytes:
        data = self.read_at(self._position, size)
        self._position += len(data)
        return data

    def read_at(self, position: int, size: int) -> bytes:
        if position >= self.size:
            return b""
        self.file.seek(position)
        data: bytes = self.file.read(size)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            return -1  # FFmpeg's way to fail; it looks for tags before the start of a short file
        self._position = position
        return position

    def tell(self) -> int:
        return self._position


@contextmanager
def open_view(source: Any, name: str) -> Iterator[View]:
    """A caller's stream is read from its beginning, if it can seek there, and is left open."""
    with ExitStack() as stack:
        file = _as_file(source, name, stack)
        if hasattr(file, "seekable") and file.seekable():
            view = View(file)
        else:  # an MP4 keeps its index at the end
            spool = stack.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_BYTES))
            while chunk := file.read(_CHUNK_BYTES):
                check_size(spool.tell() + len(chunk), name)
                spool.write(chunk)
            view = View(spool)
        check_size(view.size, name)
        if view.size <= 0:
            raise Unreadable(f"{name}: unreadable: there are no bytes to read. Record or copy it again.")
        try:
            yield view
        except OSError as error:
            raise Unreadable(f"{name}: unreadable: {error}. Check the disk, or copy it again.") from error


def _as_file(source: Any, name: str, stack: ExitStack) -> Any:
    if isinstance(source, str | os.PathLike):
        return stack.enter_context(_open_path(Path(source), name))
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        raise BadRequest(f"{name}: the stream is closed or in text mode. Open the file with mode 'rb'.")
    if hasattr(source, "read"):
        return source
    raise BadRequest(
        f"{name}: cannot take audio from {type(source).__name__}. Give a path, a file's bytes, a binary "
        "stream, or an array with its sample rate, which is never assumed: (samples, 16000)."
    )


def _open_path(path: Path, name: str) -> IO[bytes]:
    try:
        if path.is_dir():
            raise BadRequest(f"{name}: this is a folder. Name an audio file in it.")
        return path.open("rb")
    except (FileNotFoundError, ValueError) as error:
        raise BadRequest(f"{name}: no such file. Check the path.") from error
    except OSError as error:
        raise BadRequest(
            f"{name}: cannot open it: {error.strerror}. Check the path and its rights."
        ) from error


_FULL_SCALES = (2.0**15, 2.0**23, 2.0**31, 2.0**63)
_HEADROOM = 64.0  # floats may overshoot 1; far beyond that they are integer samples, cast but not scaled


def array_sound(pair: tuple[Any, ...], name: str) -> Sound:
    """(array, rate) -> Sound. The array is (n,), (n, channels) or (channels, n), of integers or floats."""
    if len(pair) != 2 or not isinstance(pair[1], Real) or not np.isfinite(float(pair[1])):
        raise BadRequest(f"{name}: give an array as (samples, rate), such as (samples, 16000).")
    samples, rate = _time_first(pair[0], name), round(float(pair[1]))
    length, channels = samples.shape
    check_layout(rate, channels, name)
    check_length(length / rate, rate, channels, name)
    zero, full_scale = _scale(samples)
    step = BLOCK_VALUES // channels
    blocks = (_to_block(samples[at : at + step], zero, full_scale) for at in range(0, length, step))
    return Sound(blocks, rate, channels)


def _time_first(values: Any, name: str) -> NDArray[Any]:
    try:
        samples: NDArray[Any] = np.atleast_1d(np.squeeze(values))
    except ValueError as error:
        raise BadRequest(f"{name}: the channels differ in length. Give one rectangular array.") from error
    if samples.dtype.kind not in "iuf" or samples.ndim > 2:
        raise BadRequest(
            f"{name}: an array of {samples.dtype} with shape {samples.shape} is not audio. "
            "Give integers or floats, shaped (n,), (n, channels) or (channels, n)."
        )
    if samples.size == 0:
        raise NoAudio(f"{name}: no audio: the array is empty. Record it again.")
    if samples.ndim == 1:
        return samples[:, None]
    return samples if samples.shape[0] >= samples.shape[1] else samples.T


def _scale(samples: NDArray[Any]) -> tuple[float, float]:
    """The value of silence, and the distance from it to full scale."""
    half = 2.0 ** (8 * samples.itemsize - 1)
    if samples.dtype.kind == "u":
        return half, half
    if samples.dtype.kind == "i" and samples.itemsize <= 2:
        return 0.0, half
    # Wider types often hold narrower samples: `np.array(list_of_int16)`, `pcm.astype(float)`.
    peak = max(float(samples.max()), -float(samples.min()))
    if samples.dtype.kind == "f" and peak <= _HEADROOM:
        return 0.0, 1.0
    return 0.0, next((scale for scale in _FULL_SCALES if peak <= scale), 1.0)


def _to_block(samples: NDArray[Any], zero: float, full_scale: float) -> Block:
    with np.errstate(over="ignore"):  # infinities are refused by name further on
        return (samples.astype(np.float32, order="C") - np.float32(zero)) / np.float32(full_scale)
