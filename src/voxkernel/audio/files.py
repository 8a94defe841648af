"""A path, bytes or a stream as one seekable file, which is all that the decoder gets to see."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from voxkernel.audio.sound import check_size
from voxkernel.errors import BadRequest, Unreadable

_CHUNK_BYTES = 1 << 20
_SPOOL_BYTES = 32 << 20  # a longer pipe goes to a temporary file


class View:
    """A file, with a position of its own.

    It has no name, so FFmpeg goes by the content and never by the extension.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0
        file.seek(0, os.SEEK_END)
        self.size = file.tell()

    def rewound(self) -> "View":
        return View(self._file)

    def read(self, size: int) -> bytes:
        if self._position >= self.size:
            return b""
        self._file.seek(self._position)
        data = self._file.read(size)
        self._position += len(data)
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
