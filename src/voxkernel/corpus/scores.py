"""Score files: `model test score [accept|reject]` on each line."""

import csv
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from voxkernel.arrays import Indices, Mask, Scores
from voxkernel.corpus.cells import DECISIONS, LABELS, SPOOF, loose_name, number, split_side
from voxkernel.corpus.clips import unambiguous
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import Form, heading_key
from voxkernel.corpus.score_columns import RIVAL, arrange
from voxkernel.corpus.tables import Column, ListPath, Table, read_table
from voxkernel.corpus.trials import (
    LABEL_HEADINGS,
    MODEL_HEADINGS,
    TEST_HEADINGS,
    Trials,
    as_trials,
    read_choices,
)
from voxkernel.errors import BadList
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
        "model test label score",
        "model test channel score",
        "score model test",  # VoxSRC
    ),
)


def _with_class(rows: list[list[str]]) -> str | None:
    order = arrange(rows)
    return order if order and "class" in order.split() else None


_LABELLED = Form(
    "a trial list after the scores, or else `score label` on each line",
    required={"score": _SCORE_HEADINGS, "class": LABEL_HEADINGS},
    optional={},
    orders=("score class", "class score", "model test score class", "attack class score"),
    arrange=_with_class,
)

# A spreadsheet runs a cell that starts with one of =+-@, and starts a new cell at a comma or semicolon.
_FORMULA = re.compile(r"""(^|[,;])(?=[\s"']*[=+@-])""")
_DEFUSED = re.compile(r"""(^|[,;])'(?=[\s"']*[=+@-])""")
_NIST_SEGMENT = re.compile(r"(?:.*/)?(\w+)(?:\.sph)?:([abAB])")


@dataclass(frozen=True, eq=False)
class Scored:
    """A system's output, in the order of a trial list."""

    scores: Scores  # NaN for the spoof trials of a key, if none of them was scored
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
    # With a byte-order mark, the file can be read beside its list whatever encoding is named for that.
    marked = trials.encoding and not all(name.isascii() for column in names for name in column.values)
    codec = "utf-8-sig" if marked else "utf-8"
    with atomic_path(path) as scratch, scratch.open("w", encoding=codec, newline="") as file:
        writer = csv.writer(file, delimiter=" " if plain else "\t", lineterminator="\n")
        writer.writerows(zip(*columns, strict=True))


def read_scores(path: ListPath, trials: Trials, *, score_column: int | str | None = None) -> Scored:
    """The score of each trial, matched by model and test. Scores of other trials are ignored.

    `score_column` is a heading or a place from 1, for files of more than three columns.
    """
    return read_systems([path], trials, score_column=score_column)[0]


def read_systems(
    paths: Sequence[ListPath], trials: Trials, *, score_column: int | str | None = None
) -> list[Scored]:
    """`read_scores` of several files, with all their faults in one error."""
    models, tests = ({loose_name(name) for name in names.values} for names in (trials.models, trials.tests))
    spaced = any(" " in name for name in models | tests)
    form = replace(_SCORES, arrange=partial(arrange, models=models, tests=tests, spaced=spaced))
    with Faults() as faults:
        tables = (
            _read(path, form, faults, score_column, trials.encoding, set(trials.models.values))
            for path in paths
        )
        return [_gather(table, trials, faults) for table in tables]


def _gather(table: Table, trials: Trials, faults: Faults) -> Scored:
    rows = _join(as_trials(table), trials, faults)
    scores = np.where(rows < 0, np.nan, _numbers(table, faults)[rows])
    if "decision" not in table.columns:
        return Scored(scores)
    return Scored(scores, read_choices(table, "decision", DECISIONS | LABELS, faults)[rows])


def read_labelled_scores(
    path: ListPath, *, score_column: int | str | None = None, encoding: str | None = None
) -> tuple[Scores, Mask, Table]:
    """The scores and labels of a file that is its own key. Non-targets may be 0, -1 or 2."""
    with Faults() as faults:
        table = _read(path, _LABELLED, faults, score_column, encoding)
        if {"0", "2"} <= set(table.columns["class"].values):
            faults.add(
                Path(path), 0, "has the labels 0 and 2. Keep two classes: 1 for targets, and one more."
            )
        labels = read_choices(table, "class", LABELS | {"2": False, SPOOF: False}, faults)
        return _numbers(table, faults), labels, table


def _read(
    path: ListPath,
    form: Form,
    faults: Faults,
    chosen: int | str | None,
    encoding: str | None,
    known: Container[str] = (),
) -> Table:
    """A table whose column `score` is the chosen one, or else the only one that it could be."""
    wanted = "" if chosen is None else heading_key(str(chosen))
    if wanted and not wanted.isdecimal():
        form = replace(form, required={**form.required, "score": (wanted, *_SCORE_HEADINGS)})
    table = read_table(path, form, faults, known=known, encoding=encoding)
    names, headings = table.layout.columns, [heading_key(each) for each in table.layout.header or ()]
    if wanted and len(names) > 3:
        places = {str(place): name for place, name in enumerate(names, 1)} | dict(
            zip(headings, names, strict=False)
        )
        if not places.get(wanted):
            raise BadList(
                f"{path}: has no column {chosen}. Give --score-column a heading, or 1 to {len(names)}."
            )
        return replace(table, columns={**table.columns, "score": table.columns[places[wanted]]})
    if headings:
        rivals = (
            [] if "score" in headings else [at for at, key in enumerate(headings) if key in _SCORE_HEADINGS]
        )
    else:
        rivals = [at for at, name in enumerate(names) if name == "score" or name.startswith(RIVAL)]
    if len(rivals) > 1:
        shown = " or ".join(f"column {at + 1} ({quote(table.columns[names[at]][0])})" for at in rivals)
        raise BadList(
            f"{path}, line {table.lines[0]}: the score could be {shown}. Which is it? "
            f"Say so, as in --score-column {rivals[0] + 1}."
        )
    return table


def _numbers(table: Table, faults: Faults) -> Scores:
    column = table.columns["score"]
    values = np.fromiter(map(number, column.values), np.float64, len(column.values))
    for row in column.rows_where(~((np.abs(values) < 1e100) | np.isneginf(values))):
        problem = f"the score is {quote(column[row])}. Give a number (not NaN), or -inf for unusable audio."
        faults.add(table.path, table.lines[row], problem)
    return values[column.codes]


def _join(scored: Trials, trials: Trials, faults: Faults) -> Indices:
    """The row of `scored` for each trial. A pair may be scored as often as the trials repeat it.

    A file may leave out all the spoof trials, whose rows are then -1.
    """
    wanted, given = _pair_codes(trials, scored)
    if np.array_equal(wanted, given):
        return np.arange(len(trials))
    found = np.isin(wanted, given)
    if not found.any():
        raise BadList(
            f"{scored.path}: names none of the trials of {trials.path}: it begins with {scored.describe(0)}, "
            f"and they with {trials.describe(0)}. "
            "Check that the two belong together, and the order of their columns."
        )
    needed = trials.bona_fide | found[~trials.bona_fide].any()
    order, wanted_order = np.argsort(given, kind="stable"), np.argsort(wanted, kind="stable")
    given, wanted = given[order], wanted[wanted_order]
    allowed = np.searchsorted(wanted, given, "right") - np.searchsorted(wanted, given)
    for row in np.sort(order[_repeats(given) >= np.maximum(allowed, 1)]).tolist():
        faults.add(scored.path, scored.lines[row], f"repeated score for {scored.describe(row)}. Keep one.")
    first, stop = np.searchsorted(given, wanted), np.searchsorted(given, wanted, "right")
    for row in np.flatnonzero(needed & ~found).tolist():
        problem = f"the score of {trials.describe(row)} is missing from {scored.path}. Score this list again."
        faults.add(trials.path, trials.lines[row], problem)
    rows = np.empty(len(trials), dtype=np.intp)
    rows[wanted_order] = order[np.minimum(first + _repeats(wanted), stop - 1)]
    return np.where(found, rows, -1)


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
    own = [_spelling(name) for name in listed.values]
    given = [_spelling(_DEFUSED.sub(r"\1", name)) for name in scored.values]
    # SpeechBrain drops a name's suffix, and Kaldi its slashes and side. Such a name stands for the listed
    # one that it alone resembles, if that has no score of its own.
    unscored, strange = set(own).difference(given), set(given).difference(own)
    meant = unambiguous(
        [((loose_name(name), side), name) for name in own for side in {split_side(name)[1], None}]
        if unscored and strange
        else []
    )
    renamed = [(meant.get((loose_name(name), split_side(name)[1])), name) for name in strange if meant]
    spelt = {name: real for real, name in unambiguous(renamed).items() if real in unscored}
    codes = np.concatenate([listed.codes, scored.codes + len(listed.values)])
    return Column.merged(own + [spelt.get(name) or name for name in given], codes)


def _spelling(name: str) -> str:
    """NIST's index says "data/tabcd.sph:A" where its key says "tabcd,a"."""
    name = name.replace("\\", "/").removeprefix("./")
    if segment := _NIST_SEGMENT.fullmatch(name):
        return f"{segment[1]}:{segment[2].lower()}"
    return name
