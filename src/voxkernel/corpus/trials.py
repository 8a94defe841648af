"""Trial lists and keys, in Kaldi's, VoxCeleb's and NIST's forms, or as a table with a header."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxkernel.arrays import Indices, Mask, Pairs
from voxkernel.corpus.cells import LABELS, SPOOF, UNSTATED
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import Column, ListPath, Table, read_table

MODEL_HEADINGS = (
    *("model", "modelid", "enroll", "enrol", "enrollment", "enrolment", "enrollid", "enrolid"),
    *("file1", "path1", "utt1", *SPEAKER_HEADINGS, "tarspkanon"),
)
TEST_HEADINGS = (
    *("test", "testid", "testpath", "testfile", "testsegment", "segment", "segmentid"),
    *("file2", "path2", "utt2", *PATH_HEADINGS, "utterance", "utt", "probe", "evaluationfileid", "trialanon"),
)
LABEL_HEADINGS = (
    *("label", "asvlabel", "targettype", "target", "istarget"),
    *("key", "truth", "answer", "class", "trialtype"),
)
TIME_COLUMNS = ("start", "end", "start_sample", "end_sample")
_TRIALS = Form(
    "`model test [target|nontarget]` or `1|0 file file` on each line, or a header with model and test",
    required={"model": MODEL_HEADINGS, "test": TEST_HEADINGS},
    optional={"label": LABEL_HEADINGS, "speaker": SPEAKER_HEADINGS},
    orders=(
        "model test label",  # Kaldi
        "label model test",  # VoxCeleb
        "model test label ...",
        "model test channel label ...",  # NIST SRE 2010 key
        "model test ... attack label ...",  # ASVspoof
        "model test ... label ...",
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
    spoofs: Mask | None = None  # (N,), if there are any. They are not targets, and not non-targets either
    encoding: str | None = None  # as it was asked for; the list's score files are read alike

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def pairs(self) -> Pairs:
        """(N, 2): indices into `models.values` and `tests.values`."""
        return np.column_stack([self.models.codes, self.tests.codes])

    @property
    def bona_fide(self) -> Mask:
        """(N,): the trials that are not spoofs."""
        return np.ones(len(self), bool) if self.spoofs is None else ~self.spoofs

    def without_spoofs(self) -> Trials:
        if self.spoofs is None:
            return self
        kept = self.bona_fide
        return replace(
            self,
            lines=self.lines[kept],
            models=self.models.where(kept),
            tests=self.tests.where(kept),
            labels=None if self.labels is None else self.labels[kept],
            columns={name: column.where(kept) for name, column in self.columns.items()},
            spoofs=None,
        )

    def describe(self, row: int) -> str:
        return quote(f"{self.models[row]} {self.tests[row]}")


def read_trials(path: ListPath, *, encoding: str | None = None) -> Trials:
    """Read and check a trial list or a key. No audio is looked for."""
    with Faults() as faults:
        return gather_trials(path, faults, encoding=encoding)


def gather_trials(
    path: ListPath, faults: Faults, models: Container[str] = (), *, encoding: str | None = None
) -> Trials:
    """`read_trials`, for a caller that is gathering faults. `models` helps to split names with spaces."""
    table = read_table(path, _TRIALS, faults, known=models, encoding=encoding)
    trials = replace(as_trials(table), encoding=encoding)
    if "label" not in table.columns or not any(table.columns["label"].values):
        return trials
    labels = read_choices(table, "label", LABELS | {SPOOF: False}, faults)
    _check_agreement(trials, labels, faults)
    return replace(trials, labels=labels, spoofs=spoofs_in(table.columns["label"]))


def spoofs_in(labels: Column) -> Mask | None:
    spoofs = np.array([value.lower() == SPOOF for value in labels.values])
    return spoofs[labels.codes] if spoofs.any() else None


def as_trials(table: Table) -> Trials:
    """The trials that a table's model, test and channel columns name."""
    columns = {name: column for name, column in table.columns.items() if name != "label"}
    models, tests = columns.pop("model"), columns.pop("test")
    if channels := columns.get("channel"):
        ends = ["" if cell.lower() in UNSTATED else f":{cell.lower()}" for cell in channels.values]
        tests = Column.of([name + ends[n] for name, n in zip(tests.tolist(), channels.codes, strict=True)])
    return Trials(table.path, table.lines, models, tests, None, columns)


def read_choices(table: Table, name: str, choices: Mapping[str, bool], faults: Faults) -> Mask:
    """A column of two-way answers, such as target or nontarget."""
    column = table.columns[name]
    answers = [choices.get(value.lower()) for value in column.values]
    yes, no = (next(word for word in choices if choices[word] is answer) for answer in (True, False))
    for row in column.rows_where([answer is None for answer in answers]):
        faults.add(table.path, table.lines[row], f"the {name} is {quote(column[row])}. Write {yes} or {no}.")
    return np.array(answers, dtype=bool)[column.codes]


def _check_agreement(trials: Trials, labels: Mask, faults: Faults) -> None:
    if trials.columns.keys() & TIME_COLUMNS:  # one file may hold several speakers
        return
    pairs = trials.models.codes * len(trials.tests.values) + trials.tests.codes
    for row in np.flatnonzero(~labels & np.isin(pairs, pairs[labels])).tolist():
        problem = f"{trials.describe(row)} is a target on another line. Remove one of the two."
        faults.add(trials.path, trials.lines[row], problem)
