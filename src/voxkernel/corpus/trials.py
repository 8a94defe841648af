"""Trial lists and keys, in Kaldi's, VoxCeleb's and NIST's forms, or as a table with a header."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxkernel.arrays import Indices, Mask, Pairs
from voxkernel.corpus.cells import LABELS, UNSTATED
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import Column, ListPath, Table, read_table

MODEL_HEADINGS = (
    *("model", "modelid", "enroll", "enrol", "enrollment", "enrolment", "enrollid", "enrolid"),
    *("file1", "path1", "utt1", *SPEAKER_HEADINGS),
)
TEST_HEADINGS = (
    *("test", "testid", "testpath", "testfile", "testsegment", "segment", "segmentid"),
    *("file2", "path2", "utt2", *PATH_HEADINGS, "utterance", "utt", "probe"),
)
LABEL_HEADINGS = ("label", "targettype", "target", "istarget", "key", "truth", "answer", "class")
_TRIALS = Form(
    "`model test [target|nontarget]` or `1|0 file file` on each line, or a header with model and test",
    required={"model": MODEL_HEADINGS, "test": TEST_HEADINGS},
    optional={"label": LABEL_HEADINGS, "speaker": SPEAKER_HEADINGS},
    orders=(
        "model test label",  # Kaldi
        "label model test",  # VoxCeleb
        "model test label ...",
        "model test channel label ...",  # NIST SRE 2010 key
        "model sex test label",
        "model sex test channel label",
        "model sex test channel",  # NIST .ndx, to 2006
        "model sex test",  # NIST .ndx, from 2008: the test ends in :A or :B
        "model test channel",
        "model test",
    ),
)


@dataclass(frozen=True, eq=False)
class Trials:
    """N trials in the list's order."""

    path: Path
    lines: Indices  # (N,)
    models: Column
    tests: Column  # a name ends in ":CHANNEL" if the list gives one
    labels: Mask | None  # (N,), true for targets
    columns: Mapping[str, Column]  # whatever else the list says, by lower-case heading

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def pairs(self) -> Pairs:
        """(N, 2): indices into `models.values` and `tests.values`."""
        return np.column_stack([self.models.codes, self.tests.codes])

    def describe(self, row: int) -> str:
        return quote(f"{self.models[row]} {self.tests[row]}")


def read_trials(path: ListPath) -> Trials:
    """Read and check a trial list or a key. No audio is looked for."""
    with Faults() as faults:
        return gather_trials(path, faults)


def gather_trials(path: ListPath, faults: Faults, models: Container[str] = ()) -> Trials:
    """`read_trials`, for a caller that is gathering faults. `models` helps to split names with spaces."""
    table = read_table(path, _TRIALS, faults, known=models)
    labelled = "label" in table.columns and any(table.columns["label"].values)
    trials = as_trials(table, read_choices(table, "label", LABELS, faults) if labelled else None)
    if trials.labels is not None:
        _check_agreement(trials, trials.labels, faults)
    return trials


def as_trials(table: Table, labels: Mask | None = None) -> Trials:
    """The trials that a table's model, test and channel columns name."""
    columns = {name: column for name, column in table.columns.items() if name != "label"}
    models, tests = columns.pop("model"), columns.pop("test")
    if channels := columns.get("channel"):
        ends = ["" if cell.lower() in UNSTATED else f":{cell.lower()}" for cell in channels.values]
        tests = Column.of([name + ends[n] for name, n in zip(tests.tolist(), channels.codes, strict=True)])
    return Trials(table.path, table.lines, models, tests, labels, columns)


def read_choices(table: Table, name: str, choices: Mapping[str, bool], faults: Faults) -> Mask:
    """A column of two-way answers, such as target or nontarget."""
    column = table.columns[name]
    answers = [choices.get(value.lower()) for value in column.values]
    yes, no = (next(word for word in choices if choices[word] is answer) for answer in (True, False))
    for row in column.rows_where([answer is None for answer in answers]):
        faults.add(table.path, table.lines[row], f"the {name} is {quote(column[row])}. Write {yes} or {no}.")
    return np.array(answers, dtype=bool)[column.codes]


def _check_agreement(trials: Trials, labels: Mask, faults: Faults) -> None:
    if "start" in trials.columns or "end" in trials.columns:  # one file may hold several speakers
        return
    pairs = trials.models.codes * len(trials.tests.values) + trials.tests.codes
    for row in np.flatnonzero(~labels & np.isin(pairs, pairs[labels])).tolist():
        problem = f"{trials.describe(row)} is a target on another line. Remove one of the two."
        faults.add(trials.path, trials.lines[row], problem)
