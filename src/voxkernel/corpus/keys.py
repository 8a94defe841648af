"""Keys: labelled trials, with what their enrolment list says about each model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from voxkernel.arrays import Mask
from voxkernel.corpus.enrolments import ENROLMENTS
from voxkernel.corpus.faults import Faults
from voxkernel.corpus.tables import Column, ListPath, read_table
from voxkernel.corpus.trials import Trials
from voxkernel.errors import BadList

USUAL_ENROLMENTS = "enroll.csv"


def labels_of(trials: Trials) -> Mask:
    """The labels of a key that has both classes."""
    if trials.labels is None:
        raise BadList(f"{trials.path}: has no labels. Give the key: `model test target|nontarget` lines.")
    if trials.labels.all() or not trials.labels.any():
        lacking = "non-target" if trials.labels.all() else "target"
        raise BadList(f"{trials.path}: has only one class, with no {lacking} trials. Give a key with both.")
    return trials.labels


def with_model_columns(trials: Trials, enroll: ListPath | None) -> Trials:
    """Add the columns of an enrolment list: by default enroll.csv, if that lies beside the trials."""
    path = trials.path.with_name(USUAL_ENROLMENTS) if enroll is None else Path(enroll)
    if enroll is None and not path.is_file():
        return trials
    with Faults() as faults:
        table = read_table(path, ENROLMENTS, faults)
    models = table.columns["model"].tolist()
    added = {
        name: _by_model(dict.fromkeys(zip(models, column.tolist(), strict=True)), trials.models)
        for name, column in table.columns.items()
        if name not in ("model", "path")
    }
    return replace(trials, columns={**added, **trials.columns})


def _by_model(stated: Mapping[tuple[str, str], None], models: Column) -> Column:
    cells: dict[str, str] = {}
    for model, cell in stated:
        if cell:
            cells[model] = cell if cells.get(model, cell).lower() == cell.lower() else "mixed"
    return Column.merged([cells.get(model, "") for model in models.values], models.codes)
