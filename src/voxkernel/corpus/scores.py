"""Score files: `model test score [accept|reject]` on each line."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxkernel.arrays import Indices, Mask, Scores
from voxkernel.corpus.cells import DECISIONS, LABELS, number
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import Form
from voxkernel.corpus.tables import Column, ListPath, Table, read_table
from voxkernel.corpus.trials import (
    LABEL_HEADINGS,
    MODEL_HEADINGS,
    TEST_HEADINGS,
    Trials,
    as_trials,
    read_choices,
)
from voxkernel.outputs import atomic_path

_SCORE_HEADINGS = ("score", "scores", "llr", "asvscore", "similarity")
_SCORES = Form(
    "`model test score` on each line, or a header with model, test and score",
    required={"model": MODEL_HEADINGS, "test": TEST_HEADINGS, "score": _SCORE_HEADINGS},
    optional={"decision": ("decision",)},
    orders=(
        "model test score",
        "model test score decision",
        "model test score label",
        "model test channel score",
        "score model test",  # VoxSRC
    ),
)
_LABELLED = Form(
    "a trial list after the scores, or else `score label` on each line",
    required={"score": _SCORE_HEADINGS, "class": LABEL_HEADINGS},
    optional={},
    orders=("score class", "class score", "model test score class"),
)

# A spreadsheet runs a cell that starts with one of =+-@, and starts a new cell at a comma or semicolon.
_FORMULA = re.compile(r"""(^|[,;])(?=[\s"']*[=+@-])""")
_DEFUSED = re.compile(r"""(^|[,;])'(?=[\s"']*[=+@-])""")
_NIST_SEGMENT = re.compile(r"(?:.*/)?(\w+)(?:\.sph)?:([abAB])")


@dataclass(frozen=True, eq=False)
class Scored:
    """A system's output, in the order of a trial list."""

    scores: Scores
    decisions: Mask | None = None


def write_scores(path: ListPath, trials: Trials, scores: Scores, decisions: Mask | None = None) -> None:
    """Write scores exactly, in trial order. Tabs separate the cells if spaces would be ambiguous."""
    names = [
        Column([_FORMULA.sub(r"\1'", name) for name in column.values], column.codes)
        for column in (trials.models, trials.tests)
    ]
    plain = not any(re.search(r'[\s",;]|^#', name) for column in names for name in column.values)
    columns: list[list[str] | list[float]] = [column.tolist() for column in names]
    columns.append(np.asarray(scores, dtype=np.float64).tolist())
    if decisions is not None:
        columns.append(["accept" if accepted else "reject" for accepted in decisions.tolist()])
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=" " if plain else "\t", lineterminator="\n")
        writer.writerows(zip(*columns, strict=True))


def read_scores(path: ListPath, trials: Trials) -> Scored:
    """The score of each trial, matched by model and test. Scores of other trials are ignored."""
    return read_systems([path], trials)[0]


def read_systems(paths: Sequence[ListPath], trials: Trials) -> list[Scored]:
    """`read_scores` of several files, with all their faults in one error."""
    with Faults() as faults:
        return [_gather(path, trials, faults) for path in paths]


def _gather(path: ListPath, trials: Trials, faults: Faults) -> Scored:
    table = read_table(path, _SCORES, faults, known=set(trials.models.values))
    scores = _numbers(table, faults)
    rows = _join(as_trials(table), trials, faults)
    if "decision" not in table.columns:
        return Scored(scores[rows])
    return Scored(scores[rows], read_choices(table, "decision", DECISIONS | LABELS, faults)[rows])


def read_labelled_scores(path: ListPath) -> tuple[Scores, Mask, Table]:
    """The scores and labels of a file that is its own key. Non-targets may be 0, -1 or 2."""
    with Faults() as faults:
        table = read_table(path, _LABELLED, faults)
        if {"0", "2"} <= set(table.columns["class"].values):
            faults.add(
                Path(path), 0, "has the labels 0 and 2. Keep two classes: 1 for targets, and one more."
            )
        return _numbers(table, faults), read_choices(table, "class", LABELS | {"2": False}, faults), table


def _numbers(table: Table, faults: Faults) -> Scores:
    column = table.columns["score"]
    values = np.fromiter(map(number, column.values), np.float64, len(column.values))
    for row in column.rows_where(~((np.abs(values) < 1e100) | np.isneginf(values))):
        problem = f"the score is {quote(column[row])}. Give a number (not NaN), or -inf for unusable audio."
        faults.add(table.path, table.lines[row], problem)
    return values[column.codes]


def _join(scored: Trials, trials: Trials, faults: Faults) -> Indices:
    """The row of `scored` for each trial. A pair may be scored as often as the trials repeat it."""
    wanted, given = _pair_codes(trials, scored)
    if np.array_equal(wanted, given):
        return np.arange(len(trials))
    order, wanted_order = np.argsort(given, kind="stable"), np.argsort(wanted, kind="stable")
    given, wanted = given[order], wanted[wanted_order]
    allowed = np.searchsorted(wanted, given, "right") - np.searchsorted(wanted, given)
    for row in np.sort(order[_repeats(given) >= np.maximum(allowed, 1)]).tolist():
        faults.add(scored.path, scored.lines[row], f"repeated score for {scored.describe(row)}. Keep one.")
    first, stop = np.searchsorted(given, wanted), np.searchsorted(given, wanted, "right")
    for row in np.sort(wanted_order[first == stop]).tolist():
        problem = f"the score of {trials.describe(row)} is missing from {scored.path}. Score this list again."
        faults.add(trials.path, trials.lines[row], problem)
    rows = np.empty(len(trials), dtype=np.intp)
    rows[wanted_order] = order[np.minimum(first + _repeats(wanted), stop - 1)]
    return rows


def _repeats(ordered: Indices) -> Indices:
    """How many equal codes come before each one."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def _pair_codes(trials: Trials, scored: Trials) -> tuple[Indices, Indices]:
    """Numbers that are equal where two lists mean the same pair."""
    models, tests = _together(trials.models, scored.models), _together(trials.tests, scored.tests)
    if any(" " in name for name in models.values):  # the lists may have cut "a b c" in different places
        codes = Column.of([f"{a} {b}" for a, b in zip(models.tolist(), tests.tolist(), strict=True)]).codes
    else:
        codes = models.codes * len(tests.values) + tests.codes
    return codes[: len(trials)], codes[len(trials) :]


def _together(listed: Column, scored: Column) -> Column:
    """The names of a trial list and then of a score file, each in one spelling."""
    names = listed.values + [_DEFUSED.sub(r"\1", name) for name in scored.values]
    codes = np.concatenate([listed.codes, scored.codes + len(listed.values)])
    return Column.merged([_spelling(name) for name in names], codes)


def _spelling(name: str) -> str:
    """NIST's index says "data/tabcd.sph:A" where its key says "tabcd,a"."""
    name = name.replace("\\", "/").removeprefix("./")
    if segment := _NIST_SEGMENT.fullmatch(name):
        return f"{segment[1]}:{segment[2].lower()}"
    return name
