"""Decoding for callers that are handed chunks, such as a socket's reader.

FFmpeg pulls its input, so it runs in a thread that waits between chunks.
"""

import queue
import threading
import weakref
from collections.abc import Iterator
from enum import Enum, auto

from voxkernel.arrays import Samples
from voxkernel.audio.headerless import headerless
from voxkernel.audio.recording import Clip
from voxkernel.audio.streams import decode_chunks
from voxkernel.errors import BadRequest

_BLOCKS_AHEAD = 64  # so that a small chunk that holds hours of silence takes no memory
_CHUNK_BYTES = 1 << 16


class _Signal(Enum):
    HUNGRY = auto()
    ENDED = auto()


type _Inbox = queue.SimpleQueue[bytes | None]
type _Outbox = queue.Queue[Samples | _Signal | Exception]


class Decoder:
    """From the bytes of one stream to mono samples at `to` Hz.

    Raw samples need their `format`, their `rate` or both. With neither, the stream must describe itself, as
    WAV does, and the WebM, Ogg or MP4 of a browser's recorder.
    """

    def __init__(
        self, to: int, *, format: str | None = None, rate: int | None = None, channel: int | None = None
    ) -> None:
        clip = Clip(b"", channel, format=format, rate=rate, name="the stream")
        headerless(b"", "the stream", format, rate)  # refuses wrong options before any audio is sent
        self._inbox: _Inbox = queue.SimpleQueue()
        self._outbox: _Outbox = queue.Queue(_BLOCKS_AHEAD)
        self._thread = threading.Thread(target=_run, args=(self._inbox, self._outbox, clip, to), daemon=True)
        self._ended = False
        self.close = weakref.finalize(self, _stop, self._inbox, self._outbox)

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    def feed(self, chunk: bytes) -> Iterator[Samples]:
        """All the samples that these bytes complete. Read them to the end, or `close`."""
        if not isinstance(chunk, bytes | bytearray | memoryview):
            raise BadRequest(
                f"A chunk is bytes, not {type(chunk).__name__}. For an array, use its tobytes()."
            )
        data = bytes(chunk)
        for at in range(0, len(data), _CHUNK_BYTES):
            yield from self._exchange(data[at : at + _CHUNK_BYTES])

    def finish(self) -> Iterator[Samples]:
        """The samples that were held back."""
        return self._exchange(None)

    def _exchange(self, chunk: bytes | None) -> Iterator[Samples]:
        if self._ended:
            return
        if not self.started:
            self._thread.start()
        self._inbox.put(chunk)
        while not isinstance(answer := self._outbox.get(), _Signal):
            if isinstance(answer, Exception):
                self._ended = True
                raise answer
            yield answer
        self._ended = answer is _Signal.ENDED


def _run(inbox: _Inbox, outbox: _Outbox, clip: Clip, rate: int) -> None:
    def chunks() -> Iterator[bytes]:
        for chunk in iter(inbox.get, None):
            yield chunk
            outbox.put(_Signal.HUNGRY)

    try:
        try:
            for block in decode_chunks(chunks(), clip, rate):
                outbox.put(block)
            outbox.put(_Signal.ENDED)
        except Exception as error:
            outbox.put(error)
    except queue.ShutDown:
        return


def _stop(inbox: _Inbox, outbox: _Outbox) -> None:
    outbox.shutdown(immediate=True)
    inbox.put(None)
