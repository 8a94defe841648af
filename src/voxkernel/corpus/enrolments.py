"""Enrolment lists, the audio that a trial list needs, and keys with what is known of each model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxkernel.arrays import Mask, Pairs
from voxkernel.audio.recording import Clip
from voxkernel.corpus.cells import is_audio_name, split_side
from voxkernel.corpus.clips import ClipFinder, Utterance, unambiguous
from voxkernel.corpus.corpora import gather_corpus
from voxkernel.corpus.faults import Faults, quote
from voxkernel.corpus.kaldi import is_data_directory
from voxkernel.corpus.layouts import PATH_HEADINGS, SPEAKER_HEADINGS, Form
from voxkernel.corpus.tables import Column, ListPath, read_table
from voxkernel.corpus.trials import MODEL_HEADINGS, TIME_COLUMNS, Trials, gather_trials
from voxkernel.errors import BadList

ENROLMENTS = Form(
    "a header with the columns model and path, or `model path` on each line",
    required={
        "model": (*MODEL_HEADINGS, "name"),
        "path": (*PATH_HEADINGS, "segment", "segmentid", "utterance", "utt"),
    },
    optional={"speaker": SPEAKER_HEADINGS},
    orders=("model sex path", "model path sex", "model path"),  # the first is NIST's .trn
    people="model",
)


@dataclass(frozen=True, eq=False)
class Experiment:
    """A trial list with its audio. Only the models that it tries are enrolled."""

    trials: Trials
    enrolments: list[list[Clip]]  # in the order of `trials.models.values`
    tests: list[Clip]
    pairs: Pairs  # in trial order


def read_experiment(
    enroll: ListPath | None,
    trials: ListPath,
    *,
    tests: ListPath | None = None,
    root: ListPath | None = None,
    encoding: str | None = None,
    spoofs: bool = True,
) -> Experiment:
    """Read and check the lists of a scoring run.

    Without `enroll`, each trial's left side names audio too. Lists may use the utterance ids of the corpus
    `tests`, which is by default the Kaldi data directory that holds the trials. Relative paths start at
    `root`, or else beside their list. Unless `spoofs` is true, a key's spoof trials are left out.
    """
    tests = _holder(Path(trials).absolute()) if tests is None else tests
    with Faults() as faults:
        utterances = {} if tests is None else _by_id(gather_corpus(Path(tests), faults, root, encoding))
        enrolled = {}
        if enroll is not None:
            enrolled = _read_enrolments(ClipFinder(Path(enroll), faults, root, utterances), encoding)
        listed = gather_trials(trials, faults, enrolled, encoding=encoding)
        listed = listed if spoofs else listed.without_spoofs()
        finder = ClipFinder(listed.path, faults, root, utterances)
        enrolments = []
        for name, line in zip(listed.models.values, listed.lines[listed.models.first_rows()], strict=True):
            if enroll is None:
                enrolled[name] = [finder.clip(line, name, {})]
            elif name not in enrolled:
                faults.add(trials, line, f"the model {quote(name)} is not in {enroll}. Enrol it there.")
            enrolments.append(enrolled.get(name, []))
        parts = _test_parts(listed)
        pairs = np.column_stack([listed.models.codes, parts.codes])
        return Experiment(listed, enrolments, _test_clips(listed, parts, finder), pairs)


def _holder(trials: Path) -> Path | None:
    """The Kaldi data directory that holds a trial list, itself or in its folder `trials`."""
    places = [trials.parent, *(folder.parent for folder in trials.parents[:2] if folder.name == "trials")]
    return next(
        (place for place in places if is_data_directory(place) and (place / "utt2spk").is_file()), None
    )


def _by_id(utterances: list[Utterance]) -> dict[str, Clip]:
    """Clips by id and by their file's bare name; a name that two clips share finds neither."""
    ids = [(utterance.id, utterance.clip) for utterance in utterances]
    stems = [(Path(name).stem, clip) for name, clip in ids if is_audio_name(name)]
    return unambiguous(stems) | unambiguous(ids)


def _read_enrolments(finder: ClipFinder, encoding: str | None) -> dict[str, list[Clip]]:
    enrolled: dict[str, list[Clip]] = {}
    if finder.path.is_dir():
        for utterance in gather_corpus(finder.path, finder.faults, finder.root, encoding):
            enrolled.setdefault(utterance.speaker, []).append(utterance.clip)
        return enrolled
    for line, cells in read_table(finder.path, ENROLMENTS, finder.faults, encoding=encoding).rows():
        for name in _names(cells["path"], finder):
            enrolled.setdefault(cells["model"], []).append(finder.clip(line, name, cells))
    return {model: list(dict.fromkeys(clips)) for model, clips in enrolled.items()}


def _names(cell: str, finder: ClipFinder) -> list[str]:
    """One path, or several as in NIST's "a.sph:A,b.sph:B", ASVspoof's "a,b" and Kaldi's spk2utt."""
    names = re.split(r"[, ]+", cell)
    if len(names) == 1 or finder.knows(cell):
        return [cell]
    several = all(is_audio_name(name) or split_side(name)[1] or finder.knows(name) for name in names)
    return names if several else [cell]


def _test_parts(trials: Trials) -> Column:
    """One value for each distinct stretch of test audio."""
    times = [trials.columns[name].tolist() for name in TIME_COLUMNS if name in trials.columns]
    if not times:
        return trials.tests
    return Column.of(["\n".join(cells) for cells in zip(trials.tests.tolist(), *times, strict=True)])


def _test_clips(trials: Trials, parts: Column, finder: ClipFinder) -> list[Clip]:
    """A trial's sex or condition describes its test only if every trial of that test agrees."""
    first = parts.first_rows()
    cells: list[dict[str, str]] = [{} for _ in first]
    for name in trials.columns.keys() & {"sex", "condition", "channel", *TIME_COLUMNS}:
        column = trials.columns[name]
        disputed = parts.codes[column.codes != column.codes[first][parts.codes]]
        for part in np.setdiff1d(np.arange(len(first)), disputed).tolist():
            cells[part][name] = column[first[part]]
    clips = []
    for row, stated in zip(first.tolist(), cells, strict=True):
        name = trials.tests[row].removesuffix(f":{stated.get('channel', '').lower()}")
        clips.append(finder.clip(trials.lines[row], name, stated))
    return clips


USUAL_ENROLMENTS = "enroll.csv"


def labels_of(trials: Trials) -> Mask:
    """The labels of a key that has both classes."""
    if trials.labels is None:
        raise BadList(f"{trials.path}: has no labels. Give the key: `model test target|nontarget` lines.")
    if trials.labels[trials.bona_fide].all() or not trials.labels.any():
        lacking = "non-target" if trials.labels.any() else "target"
        raise BadList(f"{trials.path}: has only one class, with no {lacking} trials. Give a key with both.")
    return trials.labels


def with_model_columns(trials: Trials, enroll: ListPath | None) -> Trials:
    """Add the columns of an enrolment list: by default enroll.csv, if that lies beside the trials."""
    path = trials.path.with_name(USUAL_ENROLMENTS) if enroll is None else Path(enroll)
    if enroll is None and not path.is_file():
        return trials
    with Faults() as faults:
        table = read_table(path, ENROLMENTS, faults, encoding=trials.encoding)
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
