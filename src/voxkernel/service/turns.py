"""What `timeline` and `listen` answer, and its forms: text, RTTM and a picture."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from voxkernel.audio.decode import as_clip, clip_name
from voxkernel.audio.recording import Audio
from voxkernel.outputs import atomic_path, check_writable, plot_format, save_plot


@dataclass(frozen=True, kw_only=True)
class Turn:
    start: float  # seconds from the start of the file or stream
    end: float
    speaker: str  # an enrolled name, or a label such as "unknown-1"
    enrolled: bool
    channel: int = 1
    score: float | None = None  # of the name: a natural-log likelihood ratio

    def __str__(self) -> str:
        return f"{clock(self.start):>9} {clock(self.end):>9}  {self.speaker}"


class Timeline(tuple[Turn, ...]):
    """A recording's turns, in order. Those of different channels may overlap."""

    def __str__(self) -> str:
        several = len({turn.channel for turn in self}) > 1
        lines = [f"{turn}{f'  (channel {turn.channel})' * several}" for turn in self]
        totals = (f"{speaker} {clock(seconds)}" for speaker, seconds in self.talk_seconds().items())
        return "\n".join([f"{'start':>9} {'end':>9}  speaker", *lines, f"In all: {', '.join(totals)}."])

    def talk_seconds(self) -> dict[str, float]:
        """How long each speaker talks, in the order of their first turns."""
        seconds = dict.fromkeys((turn.speaker for turn in self), 0.0)
        for turn in self:
            seconds[turn.speaker] += turn.end - turn.start
        return seconds

    def rttm(self, recording: str) -> str:
        """NIST's form for turns. Its fields hold no spaces, so those become underscores."""
        fields: dict[str, str] = {}
        for speaker in self.talk_seconds():
            field = _field(speaker)
            while field in fields.values():  # "ann lee" and "ann_lee" are two people
                field += "_"
            fields[speaker] = field
        return "".join(
            f"SPEAKER {_field(recording)} {turn.channel} {turn.start:.3f} {turn.end - turn.start:.3f} "
            f"<NA> <NA> {fields[turn.speaker]} <NA> <NA>\n"
            for turn in self
        )

    def save_rttm(self, path: str | os.PathLike[str], recording: str) -> None:
        with atomic_path(path) as file:
            file.write_text(self.rttm(recording), encoding="utf-8", errors="replace")

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """A row for each speaker, as .png, .svg or .pdf."""
        from voxkernel.service.picture import picture

        save_plot(picture(self), path)


class Files:
    """Where a timeline is to be written. They are checked at once, before the long work."""

    def __init__(
        self, audio: Audio, rttm: str | os.PathLike[str] | None, plot: str | os.PathLike[str] | None
    ) -> None:
        clip = as_clip(audio)
        self._recording, self._rttm, self._plot = Path(clip_name(clip)).stem, rttm, plot
        if plot is not None:
            plot_format(plot)
        for path in filter(None, (rttm, plot)):
            check_writable(
                path, inputs=[Path(clip.source) if isinstance(clip.source, str | os.PathLike) else None]
            )

    def write(self, timeline: Timeline) -> None:
        if self._rttm:
            timeline.save_rttm(self._rttm, self._recording)
        if self._plot:
            timeline.save_plot(self._plot)


def clock(seconds: float) -> str:
    """As a player shows it, and as --start takes it: 1:05.3, or 1:01:05.3."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def _field(text: str) -> str:
    return re.sub(r"\s", "_", text) or "audio"
