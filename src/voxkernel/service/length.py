"""A limit on how much audio one call may bring. A small file can hold hours."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from voxkernel.audio.container import container_sound
from voxkernel.audio.decode import clip_name
from voxkernel.audio.files import open_view
from voxkernel.audio.recording import Clip
from voxkernel.errors import TooLarge, UnusableAudio

_VALUES_PER_SECOND = 2 * 48_000  # denser audio costs more to decode, and counts as longer


def check_total_length(clips: Iterable[Clip], seconds: float) -> None:
    """Refuse seekable files that hold more than `seconds` together. Nothing past the limit is decoded."""
    total = 0.0
    for clip in clips:
        for length in _block_seconds(clip):
            total += length
            if total > seconds:
                raise TooLarge(
                    f"{clip_name(clip)}: too long: one call takes {seconds:g} s of audio, or less if it is "
                    "denser than 48 kHz stereo. Cut out the part that you need; a minute of speech is plenty."
                )


def _block_seconds(clip: Clip) -> Iterator[float]:
    """A header's length may be missing or false. A file's other faults are for its real reader to name."""
    name = clip_name(clip)
    with (
        suppress(UnusableAudio),
        open_view(clip.source, name) as view,
        container_sound(view, 0, name) as sound,
    ):
        for block in sound.blocks:
            yield max(len(block) / sound.rate, block.size / _VALUES_PER_SECOND)
