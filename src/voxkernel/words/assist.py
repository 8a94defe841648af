"""Speech to text for Home Assistant's Assist, by the Wyoming protocol: a word is heard as its sentence."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.server import AsyncEventHandler

from voxkernel.audio.recording import Recording
from voxkernel.audio.sound import MAX_RATE, MIN_RATE
from voxkernel.errors import BadRequest, TooLarge, UnusableAudio, VoxkernelError
from voxkernel.words.finding import find_word
from voxkernel.words.listener import Listener
from voxkernel.words.results import Heard
from voxkernel.words.spotting import Segment
from voxkernel.words.teaching import MAX_SECONDS

_WIDTH = 2  # bytes in a sample
_MAX_CHANNELS = 8

_log = logging.getLogger(__name__)


class Assist:
    """Each request is one utterance. All share one listener, so the next may confirm a word."""

    def __init__(
        self, listener: Listener, languages: Sequence[str], on_heard: Callable[[Heard], None]
    ) -> None:
        self.rate, self._listener, self._on_heard = listener.rate, listener, on_heard
        self._started, self._turn = time.monotonic(), asyncio.Lock()
        about = Attribution("voxkernel", ""), True, "One person's own words", version("voxkernel")
        program = AsrProgram("voxkernel", *about, [AsrModel("words", *about, list(languages))])
        program.prefers_auto_gain_enabled = program.prefers_noise_reduction_enabled = False
        self.info = Info(asr=[program])

    async def serve(self, host: str, port: int, on_open: Callable[[str, int], None]) -> None:
        """Until it is cancelled. `on_open` is given the address, once it can be reached."""

        async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(ConnectionError, KeyError, AttributeError):  # it left, or does not speak Wyoming
                await _Connection(self, reader, writer).run()

        try:
            server = await asyncio.start_server(handle, host, port)
        except OSError as error:
            raise BadRequest(
                f"Cannot listen on {host}, port {port} ({error.strerror}). Choose another address."
            ) from error
        try:
            on_open(*server.sockets[0].getsockname()[:2])
            await asyncio.Future()
        finally:
            server.close()
            server.close_clients()

    async def transcribe(self, pcm: bytes) -> str:
        """Empty unless it is a command."""
        async with self._turn:
            heard = await asyncio.to_thread(self._hear, pcm)
        if heard is None:
            return ""
        self._on_heard(heard)
        return (heard.sentence or heard.word or "") if heard.status == "command" else ""

    def _hear(self, pcm: bytes) -> Heard | None:
        samples = np.frombuffer(pcm, "<i2") / np.float32(2**15)
        try:
            sound = find_word(Recording(samples, self.rate), self._listener.vocabulary.bands)
        except UnusableAudio:
            return None
        end = time.monotonic() - self._started
        start = max(end - len(samples) / self.rate, 0.0)
        return self._listener.hear(Segment(round(start, 2), round(end, 2), sound, samples))


class _Connection(AsyncEventHandler):
    def __init__(self, assist: Assist, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader, writer)
        self._assist = assist
        self._begin()

    def _begin(self) -> None:
        self._pcm, self._converter = bytearray(), AudioChunkConverter(self._assist.rate, _WIDTH, 1)

    async def handle_event(self, event: Event) -> bool:
        try:
            if Describe.is_type(event.type):
                await self.write_event(self._assist.info.event())
            elif Ping.is_type(event.type):
                await self.write_event(Pong(Ping.from_event(event).text).event())
            elif AudioStart.is_type(event.type):
                self._begin()
            elif AudioChunk.is_type(event.type):
                self._add(AudioChunk.from_event(event))
            elif AudioStop.is_type(event.type):
                await self.write_event(Transcript(await self._assist.transcribe(bytes(self._pcm))).event())
                self._begin()
        except VoxkernelError as error:
            _log.warning("Wyoming: %s", error)
            told = str(error) if type(error) in (BadRequest, TooLarge) else "It failed; its log says why."
            await self.write_event(Error(told, error.code).event())
            return False
        return True

    def _add(self, chunk: AudioChunk) -> None:
        if not (
            chunk.rate in range(MIN_RATE, MAX_RATE + 1)
            and chunk.width in range(1, 5)
            and chunk.channels in range(1, _MAX_CHANNELS + 1)
            and len(chunk.audio) % (chunk.width * chunk.channels) == 0
        ):
            raise BadRequest(
                "The audio's rate, width or channels are impossible. Send 16-bit mono at 16 kHz."
            )
        seconds = len(self._pcm) / _WIDTH / self._assist.rate + chunk.seconds
        if seconds > MAX_SECONDS:
            raise TooLarge(f"The audio is too long: the limit for one word is {MAX_SECONDS} s.")
        self._pcm += self._converter.convert(chunk).audio
