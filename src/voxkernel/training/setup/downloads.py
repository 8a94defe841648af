"""Fetching a file of known size and hash, over connections that break."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from voxkernel.errors import VoxkernelError
from voxkernel.parallel.progress import progress_bar

PAUSES = (1, 2, 4)  # seconds before each new try; a try that gets further starts them again
_SILENT_SECONDS = 30  # after which a connection is given up
_BLOCK_BYTES = 1 << 16
_MEGABYTE = 10**6


@dataclass(frozen=True, kw_only=True)
class Download:
    title: str
    url: str
    size: int  # bytes
    sha256: str
    licence: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.url).name

    def __str__(self) -> str:
        return f"{self.title}: {self.size / _MEGABYTE:.0f} MB, {self.licence}, {self.url}"

    def is_in(self, folder: Path) -> bool:
        return (folder / self.name).is_file() and self._is_right(folder / self.name)

    def fetch(self, folder: Path, *, progress: bool) -> None:
        """Put the file in `folder`, going on from whatever part of it is there."""
        partial = folder / f"{self.name}.partial"
        partial.touch()
        with progress_bar(f"{self.name}, MB", self.size // _MEGABYTE, shown=progress) as reached:
            for done in self._complete(partial):
                reached(done // _MEGABYTE)
        if not self._is_right(partial):
            partial.unlink()
            raise VoxkernelError(
                f"{self.url}: what arrived has the wrong SHA-256, so it was deleted. Try again; "
                "if it is wrong again, the file was changed there or on the way."
            )
        partial.replace(folder / self.name)

    def _complete(self, partial: Path) -> Iterator[int]:
        """Yields the file's size as it grows."""
        pauses, furthest = iter(PAUSES), partial.stat().st_size
        while (start := partial.stat().st_size) < self.size:
            try:
                with partial.open("r+b") as file:
                    for at, block in self._blocks(start):
                        file.seek(at)
                        yield at + file.write(block)
            except _Broken as error:
                if partial.stat().st_size > furthest:
                    pauses, furthest = iter(PAUSES), partial.stat().st_size
                if (pause := next(pauses, None)) is None or error.is_refusal:
                    raise VoxkernelError(
                        f"{self.url}: cannot be downloaded ({error}). Try again: it goes on where it "
                        f"stopped. Or fetch it yourself, and save it as {partial.with_suffix('')}."
                    ) from error
                time.sleep(pause)

    def _blocks(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Each with its place: a server may start from the beginning, whatever it is asked."""
        request = Request(self.url, headers={"Range": f"bytes={start}-", "User-Agent": "voxkernel"})
        try:
            with urlopen(request, timeout=_SILENT_SECONDS) as response:
                at = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
                while at < self.size:
                    if not (block := response.read1(min(_BLOCK_BYTES, self.size - at))):
                        raise IncompleteRead(b"")
                    yield at, block
                    at += len(block)
        except (OSError, HTTPException) as error:
            raise _Broken(error) from error

    def _is_right(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


class _Broken(Exception):
    """A fault of the connection or the server, and not of the disk."""

    def __init__(self, cause: Exception) -> None:
        self.is_refusal = isinstance(cause, HTTPError) and cause.code < 500 and cause.code not in (408, 429)
        if isinstance(cause, HTTPError):
            cause.close()
            super().__init__(f"the server answers {cause.code}")
        elif isinstance(cause, IncompleteRead):
            super().__init__("the connection was cut")
        else:
            super().__init__(str(getattr(cause, "reason", cause)))
