"""The microphone, through PortAudio."""

import queue
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from voxkernel.arrays import Samples
from voxkernel.audio.resample import resample_blocks
from voxkernel.audio.sound import Block
from voxkernel.errors import BadRequest, MissingExtra, NoAudio

_BACKLOG_BLOCKS = 300  # of a tenth of a second; if the listener falls further behind, sound is lost
_STALL_SECONDS = 5


@dataclass(frozen=True)
class Microphone:
    device: int | str | None = None  # its number, or part of its name; by default the system's choice


def microphone_blocks(microphone: Microphone, rate: int, on_open: Callable[[], object]) -> Iterator[Samples]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise MissingExtra(
            f"A microphone needs `pip install 'voxkernel[microphone]'` and, on Linux, PortAudio ({error}). "
            "Or name - as the file, and pipe a recorder in: arecord -f S16_LE -r 16000 | voxkernel ..."
        ) from error
    arrived: queue.Queue[Block] = queue.Queue(_BACKLOG_BLOCKS)

    def keep(block: Block, *_: object) -> None:
        with suppress(queue.Full):
            arrived.put_nowait(block.copy())

    try:
        own_rate = int(sounddevice.query_devices(microphone.device, "input")["default_samplerate"])
        with sounddevice.InputStream(own_rate, own_rate // 10, microphone.device, channels=1, callback=keep):
            on_open()
            yield from (block[:, 0] for block in resample_blocks(_drained(arrived), 1, own_rate, rate))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise BadRequest(
            f"Cannot open the microphone ({error}). `python -m sounddevice` lists the devices."
        ) from error


def _drained(arrived: queue.Queue[Block]) -> Iterator[Block]:
    try:
        while True:
            yield arrived.get(timeout=_STALL_SECONDS)
    except queue.Empty:
        raise NoAudio("microphone: no audio: it has stopped sending. Check that it is plugged in.") from None
