"""Measure score files against a key."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxkernel.arrays import Indices, Mask, Pairs
from voxkernel.corpus.cells import SEXES, UNSTATED, composed
from voxkernel.corpus.enrolments import labels_of, with_model_columns
from voxkernel.corpus.faults import quote
from voxkernel.corpus.layouts import SPEAKER_HEADINGS, heading_key
from voxkernel.corpus.scores import Scored, read_labelled_scores, read_systems
from voxkernel.corpus.tables import Column, ListPath
from voxkernel.corpus.trials import Trials, read_trials, spoofs_in
from voxkernel.errors import BadList, BadRequest
from voxkernel.experiments.results import Evaluation, Figures
from voxkernel.outputs import check_writable
from voxkernel.scoring import bootstrap
from voxkernel.scoring.metrics import DEFAULT_COST, Cost, Detection, as_cost, eer

MAX_GROUPS = 10_000
MAX_GROUPS_WITH_INTERVALS = 12


def evaluate(
    scores: ListPath,
    trials: ListPath | None = None,
    *,
    cost: Cost | str = DEFAULT_COST,
    by: str | Sequence[str] = (),
    enroll: ListPath | None = None,
    intervals: bool = True,
    report: ListPath | None = None,
    score_column: int | str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Measure a score file against the key `trials`; without one, the file must hold its own labels.

    `by` names columns of the key, or of the enrolment list `enroll` (by default enroll.csv beside the key).
    `report` is an HTML file to write. `score_column` is a heading or a place from 1, for files in which
    several columns could be the score. `encoding` is that of files with no byte-order mark, if not UTF-8.
    """
    [result] = evaluate_systems(
        [scores],
        trials,
        cost=cost,
        by=by,
        enroll=enroll,
        intervals=intervals,
        report=report,
        score_column=score_column,
        encoding=encoding,
    )
    return result


def evaluate_systems(
    scores: Sequence[ListPath] | Mapping[str, ListPath],
    trials: ListPath | None = None,
    *,
    cost: Cost | str = DEFAULT_COST,
    by: str | Sequence[str] = (),
    enroll: ListPath | None = None,
    intervals: bool = True,
    report: ListPath | None = None,
    score_column: int | str | None = None,
    encoding: str | None = None,
) -> list[Evaluation]:
    """`evaluate` for several score files. Systems are named after their files, or by a mapping's keys."""
    named = scores if isinstance(scores, Mapping) else dict(zip(system_names(scores), scores, strict=True))
    paths, cost, columns = list(named.values()), as_cost(cost), [by] if isinstance(by, str) else by
    if report is not None:
        check_writable(report, inputs=[Path(path) for path in (*paths, trials, enroll) if path])
    if trials is None:
        measured = [_read_own_key(path, columns, score_column, encoding) for path in paths]
    else:
        listed = read_trials(trials, encoding=encoding)
        key = _key(listed, columns, enroll, intervals=intervals)
        measured = [(scored, key) for scored in read_systems(paths, listed, score_column=score_column)]
    results = [_evaluate(name, *pair, cost) for name, pair in zip(named, measured, strict=True)]
    if report is not None:
        from voxkernel.experiments.report import write_report

        write_report(report, results, title=Path(trials or paths[0]).name)
    return results


def system_names(paths: Sequence[ListPath]) -> list[str]:
    """The shortest names that tell the files apart."""
    if not paths or isinstance(paths, str | os.PathLike):
        raise BadRequest("Give a list of one or more score files.")
    full = [Path(path).absolute() for path in paths]
    for names in ([p.stem for p in full], [p.name for p in full], [p.parent.name for p in full], paths):
        if len({os.fspath(name) for name in names}) == len(paths):
            return [os.fsencode(name).decode(errors="replace") for name in names]
    raise BadRequest("A score file is given twice. Give each one once.")


@dataclass(frozen=True, eq=False)
class _Key:
    labels: Mask
    spoofs: Mask | None
    groups: Mapping[str, Mapping[str, Indices]]  # the rows of each value of each column
    speakers: Pairs | None = None  # (N, 2), if intervals are wanted


def _read_own_key(
    path: ListPath, by: Sequence[str], score_column: int | str | None, encoding: str | None
) -> tuple[Scored, _Key]:
    scores, labels, table = read_labelled_scores(path, score_column=score_column, encoding=encoding)
    groups = {name: _groups(name, table.columns, path) for name in by}
    return Scored(scores), _Key(labels, spoofs_in(table.columns["class"]), groups)


def _key(trials: Trials, by: Sequence[str], enroll: ListPath | None, *, intervals: bool) -> _Key:
    labels = labels_of(trials)
    own = {"model": trials.models, "test": trials.tests}
    if enroll is not None or any(_find(name, {**own, **trials.columns}) is None for name in by):
        trials = with_model_columns(trials, enroll)
    groups = {name: _groups(name, {**own, **trials.columns}, trials.path) for name in by}
    return _Key(labels, trials.spoofs, groups, _speakers(trials, labels) if intervals else None)


def _find(name: str, columns: Mapping[str, Column]) -> str | None:
    wanted = heading_key(composed(name))
    spellings = [wanted, {"gender": "sex", "side": "channel"}.get(wanted)]
    spellings.append("speaker" if wanted in SPEAKER_HEADINGS else None)
    return next((heading for heading in columns if heading_key(heading) in spellings), None)


def _groups(name: str, columns: Mapping[str, Column], path: ListPath) -> dict[str, Indices]:
    heading = _find(name, columns)
    if heading is None:
        raise BadRequest(
            f"{path}: has no column {quote(name)}, only {', '.join(columns)}. "
            "Add it there, or give an enrolment list that has it (--enroll)."
        )
    column = columns[heading]
    values = ["unstated" if cell.lower() in UNSTATED else cell for cell in column.values]
    if heading in ("sex", "condition", "channel"):
        values = [(SEXES if heading == "sex" else {}).get(cell.lower(), cell.lower()) for cell in values]
    column = Column.merged(values, column.codes)
    if len(column.values) > MAX_GROUPS:
        raise BadRequest(f"{path}: {quote(name)} has over {MAX_GROUPS:,} values. Choose a coarser column.")
    rows = np.split(np.argsort(column.codes, kind="stable"), np.cumsum(np.bincount(column.codes))[:-1])
    return dict(sorted(zip(column.values, rows, strict=True), key=lambda group: group[0]))


def _speakers(trials: Trials, labels: Mask) -> Pairs:
    """Who is on each side of a trial. Target trials link a speaker's items; so does a `speaker` column."""
    models, tests = trials.models, trials.tests
    items = Column.of(models.values + tests.values).codes  # in VoxCeleb's lists a file may be on either side
    sides = np.column_stack([items[models.codes], items[len(models.values) + tests.codes]])
    same = [sides[labels]]
    if named := trials.columns.get("speaker"):
        stated = named.rows_where([cell.lower() not in UNSTATED for cell in named.values])
        targets = np.intersect1d(stated, np.flatnonzero(labels)).astype(np.intp)
        same.append(np.column_stack([sides[targets, 0], len(items) + named.codes[targets]]))
    return bootstrap.link_speakers(sides, np.concatenate(same))


def _evaluate(system: str, scored: Scored, key: _Key, cost: Cost) -> Evaluation:
    bona_fide = slice(None) if key.spoofs is None else ~key.spoofs
    try:
        detection = Detection.of(scored.scores[bona_fide], key.labels[bona_fide])
    except BadList as error:
        raise BadList(f"{system}: {error}") from None
    by = {}
    for name, groups in key.groups.items():
        part = key if len(groups) <= MAX_GROUPS_WITH_INTERVALS else replace(key, speakers=None)
        by[name] = {value: _figures(scored, part, rows, cost) for value, rows in groups.items()}
    pooled = _figures(scored, key, np.arange(len(key.labels)), cost)
    return Evaluation(**vars(pooled), system=system, cost=cost, by=by, detection=detection)


def _figures(scored: Scored, key: _Key, rows: Indices, cost: Cost) -> Figures:
    """Spoofs are measured apart: against the rows' targets or, in a group of attacks, all targets."""
    if key.spoofs is None:
        return _bona_fide_figures(scored, key, rows, cost)
    spoofs, targets = rows[key.spoofs[rows]], rows[key.labels[rows]]
    figures = replace(_bona_fide_figures(scored, key, rows[~key.spoofs[rows]], cost), spoofs=len(spoofs))
    both = np.concatenate([spoofs, targets if len(targets) else np.flatnonzero(key.labels)])
    usable = np.isfinite(scored.scores[both])
    if not (usable[: len(spoofs)].any() and usable[len(spoofs) :].any()):
        return figures
    accepted = None if scored.decisions is None else _share((scored.decisions[both] & usable)[: len(spoofs)])
    return replace(figures, spoof_eer=eer(scored.scores[both], key.labels[both]), spoof_accept_rate=accepted)


def _bona_fide_figures(scored: Scored, key: _Key, rows: Indices, cost: Cost) -> Figures:
    scores, labels = scored.scores[rows], key.labels[rows]
    usable = np.isfinite(scores)
    figures = Figures(
        targets=int(labels.sum()), nontargets=int((~labels).sum()), unusable=int((~usable).sum())
    )
    if scored.decisions is not None:
        accepted = scored.decisions[rows] & usable
        figures = replace(
            figures, false_accept_rate=_share(accepted[~labels]), false_reject_rate=_share(~accepted[labels])
        )
    if labels[usable].all() or not labels[usable].any():
        return figures
    detection = Detection.of(scores, labels)
    hull = detection.roc().hull()
    return replace(
        figures,
        eer=hull.eer(),
        min_dcf=hull.min_dcf(cost),
        act_dcf=detection.act_dcf(cost),
        cllr=detection.cllr(),
        min_cllr=hull.cllr(),
        intervals={}
        if key.speakers is None
        else bootstrap.intervals(scores, labels, key.speakers[rows], cost),
    )


def _share(chosen: Mask) -> float | None:
    return float(chosen.mean()) if len(chosen) else None
