"""DET curves, histograms, calibration and confusion plots, as matplotlib figures that need no screen."""

import math
import os
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from voxkernel.arrays import Doubles, Scores
from voxkernel.experiments.results import Evaluation
from voxkernel.outputs import save_plot
from voxkernel.scoring.metrics import Cost, Detection
from voxkernel.words.checking import Check

# Okabe and Ito's colours stay apart for colour-blind readers. Further systems repeat them, dashed.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
DASHES = ("-", "--", ":", "-.")
TARGET, NONTARGET, INK, FAINT = COLOURS[0], COLOURS[1], "#333333", "#e4e7eb"
DET_PERCENTS = (0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80)
CURVE_POINTS = 600


def det_plot(results: Sequence[Evaluation]) -> Figure:
    """Misses against false accepts on normal-deviate axes. A dot marks each system's minimum cost."""
    axes = _det_axes(results)
    styles = cycle([(colour, dashes) for dashes in DASHES for colour in COLOURS])
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    entries = []
    for result, (colour, dashes) in zip(results, styles, strict=False):
        miss, false_accept = result.detection.errors(_det_thresholds(result.detection))
        [curve] = axes.plot(_deviate(false_accept), _deviate(miss), color=colour, ls=dashes, lw=1.6)
        miss, false_accept = result.detection.roc().errors()
        best = np.argmin(miss + result.cost.ratios[0] * false_accept)
        dot = np.maximum(
            _deviate(np.array([false_accept[best], miss[best]])), low
        )  # a rate of 0 is at the edge
        if (dot <= high).all():
            axes.plot(*dot, "o", color=colour, mec="white", ms=7, clip_on=False, zorder=3)
        entries.append((result.eer or 0, curve, f"{_short(result.system)}  {result.text('eer')}"))
    _, curves, names = zip(*sorted(entries, key=lambda entry: -entry[0]), strict=True)  # as the curves lie
    _legend(axes, curves, names, title="System and EER", loc="upper left", bbox_to_anchor=(1.01, 1))
    return _figure(axes)


def score_plot(result: Evaluation) -> Figure:
    """Histograms of the usable scores, with the Bayes threshold of the result's cost."""
    axes = _axes(5.2, 3.3, "Score", "Density")
    classes = (result.detection.targets, result.detection.nontargets)
    ends = np.concatenate([np.quantile(scores, [0.001, 0.999]) for scores in classes])
    span = np.ptp(ends) or max(1.0, abs(ends[0]))
    edges = np.linspace(ends.min() - span / 20, ends.max() + span / 20, 61)
    shapes: list[Artist] = []
    for scores, colour in zip(classes, (TARGET, NONTARGET), strict=True):
        density = np.diff(np.searchsorted(scores, edges)) / len(scores) / np.diff(edges)
        shapes.append(axes.stairs(density, edges, fill=True, color=colour, alpha=0.55))
    threshold = result.cost.threshold
    in_view = edges[0] - span < threshold < edges[-1] + span  # raw cosines are nowhere near it
    shapes.append(axes.axvline(threshold, color=INK, ls="--", lw=1.2))
    if not in_view:
        axes.set_xlim(edges[0], edges[-1])
    names = ("targets", "non-targets", f"threshold {threshold:.2f}" + ("" if in_view else ", off scale"))
    _legend(axes, shapes, names, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return _figure(axes)


def calibration_plot(result: Evaluation) -> Figure:
    """Actual and minimum cost at every prior: the gap between them is lost to poor calibration."""
    axes = _axes(5.2, 3.3, "Log odds of the target prior", "Normalised cost")
    here = -result.cost.threshold
    log_odds = np.linspace(min(-8, here - 1), max(4, here + 1), 241)
    costs = [Cost(0.5, c_miss=math.exp(odds)) for odds in log_odds]
    hull = result.detection.roc().hull()
    actual, least = [result.detection.act_dcf(c) for c in costs], [hull.min_dcf(c) for c in costs]
    axes.fill_between(log_odds, least, actual, color=NONTARGET, alpha=0.12, lw=0)
    axes.axhline(1, color="#b8bec6", lw=0.8)
    lines = [
        *axes.plot(log_odds, actual, color=NONTARGET, lw=1.6),
        *axes.plot(log_odds, least, color=TARGET, lw=1.6),
        axes.axvline(here, color=INK, ls="--", lw=1.2),
    ]
    axes.set(xlim=(log_odds[0], log_odds[-1]), ylim=(0, 1.25))
    _legend(
        axes, lines, ("actDCF", "minDCF", "chosen cost"), ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1)
    )
    return _figure(axes)


def _det_axes(results: Sequence[Evaluation]) -> Axes:
    """Each axis reaches down to about one error in its trials."""
    axes = _axes(8.8, 5.8, "False accepts (%)", "Misses (%)")
    top = 80 if max(result.eer or 0 for result in results) > 0.15 else 60
    for axis, limit, trials in (
        (axes.xaxis, axes.set_xlim, max(result.nontargets for result in results)),
        (axes.yaxis, axes.set_ylim, max(result.targets for result in results)),
    ):
        lowest = max(p for p in DET_PERCENTS if p <= np.clip(100 / trials, DET_PERCENTS[0], 1))
        percents = [p for p in DET_PERCENTS if lowest <= p <= top]
        axis.set_ticks(ndtri(np.divide(percents, 100)), [f"{p:g}" for p in percents])
        limit(ndtri(lowest / 100), ndtri(top / 100))
    axes.plot([-9, 9], [-9, 9], color="#b8bec6", lw=0.8, zorder=1)
    return axes


def _det_thresholds(detection: Detection) -> Scores:
    """Scores evenly spread over both axes, so that a plot's size does not grow with the trials."""
    shares = 1 / (1 + np.exp(-np.linspace(-12, 12, CURVE_POINTS)))
    picked = [s[(shares * len(s)).astype(np.intp)] for s in (detection.targets, detection.nontargets)]
    return np.append(np.unique(np.concatenate(picked)), np.inf)


def _deviate(rates: Doubles) -> Doubles:
    deviates: Doubles = ndtri(np.clip(rates, 1e-9, 1 - 1e-9))
    return deviates


def _short(name: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in name)
    return printable if len(name) <= 32 else f"{printable[:15]}…{printable[-16:]}"


def _axes(width: float, height: float, x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(width, height), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#8a929c")
    axes.tick_params(color="#8a929c", labelcolor=INK, labelsize=9)
    axes.grid(color=FAINT, lw=0.7)
    axes.set_axisbelow(True)
    return axes


def _legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str], **placing: Any) -> None:
    legend = axes.legend(handles, ["" for _ in names], frameon=False, fontsize=9, alignment="left", **placing)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)  # a system's name is neither mathtext nor hidden by a "_"


def _figure(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


MAX_WORDS = 60  # a larger vocabulary shows those most like another word
_RIGHT, _WRONG = "#00604a", "#b3001b"


def save_confusion_plot(check: Check, path: str | os.PathLike[str]) -> None:
    save_plot(confusion_plot(check), path)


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
