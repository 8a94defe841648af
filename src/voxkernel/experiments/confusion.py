"""The picture of a vocabulary's check."""

import os
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from voxkernel.archive import atomic_path
from voxkernel.errors import BadRequest
from voxkernel.words.checking import Check

FORMATS = ("png", "svg", "pdf")
MAX_WORDS = 60  # a larger vocabulary shows those most like another word
_RIGHT, _WRONG = "#00604a", "#b3001b"


def save_confusion_plot(check: Check, path: str | os.PathLike[str]) -> None:
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise BadRequest(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    # An SVG keeps its text as text, so a browser draws the scripts that matplotlib's font lacks.
    with (
        warnings.catch_warnings(),
        matplotlib.rc_context({"svg.fonttype": "none"}),
        atomic_path(path) as file,
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        confusion_plot(check).savefig(file, format=kind, dpi=120)


def confusion_plot(check: Check) -> Figure:
    """Held-out takes as counts, over shading that shows how alike each two words sound."""
    likeness = np.where(np.eye(len(check.words), dtype=bool), np.nan, check.likeness)
    shown = np.sort(np.argsort(-np.nan_to_num(likeness).max(axis=1), kind="stable")[:MAX_WORDS])
    side = 4 + 0.16 * len(shown)
    figure = Figure(figsize=(side + 1.2, side + 0.3), layout="constrained")
    axes = figure.add_subplot(xlabel="Heard as", ylabel="Said")
    shades = matplotlib.colormaps["Oranges"].with_extremes(bad="#dcefe8")
    image = axes.imshow(likeness[np.ix_(shown, shown)], cmap=shades, vmin=0.55, vmax=1.25)
    bar = figure.colorbar(image, shrink=0.6, label="Likeness (1: like two takes of one word)")
    bar.ax.set_ylim(0.55, 1)
    counts = check.confusion[np.ix_(shown, shown)]
    for said, heard in np.argwhere(counts):
        colour = _RIGHT if said == heard else _WRONG
        axes.text(
            heard, said, counts[said, heard], ha="center", va="center", color=colour, weight="bold", size=9
        )
    names = [word if len(word) <= 20 else f"{word[:19]}…" for word in (check.words[at] for at in shown)]
    axes.set_xticks(range(len(shown)), names, rotation=90, size=9, parse_math=False)
    axes.set_yticks(range(len(shown)), names, size=9, parse_math=False)
    axes.set_title(_title(check, len(shown)), size=11)
    return figure


def _title(check: Check, shown: int) -> str:
    score = f"{np.trace(check.confusion)} of {check.tested} held-out takes heard right"
    title = score if check.tested else "One take of each word: likeness only"
    return title if shown == len(check.words) else f"{title}; the {shown} most alike words"
