"""A timeline as a picture."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

if TYPE_CHECKING:
    from voxkernel.service.turns import Timeline

_NAMED, _UNKNOWN = "#0072b2", "#9aa3ad"
_LONGEST_NAME, _TALLEST_INCHES = 32, 40


def picture(timeline: Timeline) -> Figure:
    """A row for each speaker: blue for the enrolled, and grey for the others."""
    speakers = timeline.talk_seconds()
    end = max(turn.end for turn in timeline)
    unit, unit_name = (60, "Minutes") if end > 300 else (1, "Seconds")
    figure = Figure(figsize=(10, min(1 + 0.4 * len(speakers), _TALLEST_INCHES)), layout="constrained")
    axes = figure.add_subplot(xlabel=unit_name, ylim=(len(speakers) - 0.4, -0.6))
    for row, speaker in enumerate(speakers):
        own = [turn for turn in timeline if turn.speaker == speaker]
        bars = [(turn.start / unit, (turn.end - turn.start) / unit) for turn in own]
        axes.broken_barh(bars, (row - 0.3, 0.6), color=_NAMED if own[0].enrolled else _UNKNOWN, linewidth=0)
    names = [name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…" for name in speakers]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(12, steps=[1, 2, 5, 10]))
    axes.margins(x=0.01)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e4e7eb")
    axes.set_axisbelow(True)
    return figure
