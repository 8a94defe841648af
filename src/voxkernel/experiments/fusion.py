"""Combine the score files of several systems into one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxkernel import archive
from voxkernel.arrays import Doubles, Scores
from voxkernel.corpus.enrolments import labels_of
from voxkernel.corpus.scores import read_systems, write_scores
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.trials import Trials, read_trials
from voxkernel.errors import BadRequest
from voxkernel.experiments.evaluation import system_names
from voxkernel.outputs import atomic_path, check_writable
from voxkernel.scoring.logistic import fit_logistic
from voxkernel.scoring.metrics import DEFAULT_COST, Cost, as_cost, eer

MAX_SAVED_BYTES = 2**20
log = logging.getLogger(__name__)


@archive.stored("score-fusion")
@dataclass(frozen=True)
class ScoreFusion:
    """A weighted sum of systems' scores, plus a bias."""

    systems: tuple[str, ...]
    weights: tuple[float, ...]
    bias: float = 0.0

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.systems):
            raise BadRequest(f"{len(self.weights)} weights for {len(self.systems)} systems. Give one each.")
        if not all(abs(number) < 1e50 for number in (*self.weights, self.bias)):
            raise BadRequest(f"The weights {self.weights} are not all finite. Give ordinary numbers.")

    def __call__(self, scores: Doubles) -> Scores:
        """(N, K) -> (N,). A trial that one system could not use stays unusable."""
        usable = np.isfinite(scores).all(axis=1)
        fused = np.full(len(scores), -np.inf)
        fused[usable] = scores[usable] @ np.array(self.weights) + self.bias
        return fused


def fuse(
    trials: ListPath,
    scores: Sequence[ListPath],
    output: ListPath,
    *,
    weights: Sequence[float] | None = None,
    load: ListPath | None = None,
    save: ListPath | None = None,
    cost: Cost | str = DEFAULT_COST,
    score_column: int | str | None = None,
    encoding: str | None = None,
) -> ScoreFusion:
    """Write the fusion of score files to `output`, in trial order.

    It has fixed `weights`, or is the one saved in `load`, or else is fitted to the labels of `trials` by
    logistic regression at the prior of `cost`. Fitting one file calibrates it. Spoof trials are not fitted
    to, and are left out if a system did not score them. The last two options are those of `evaluate`.
    """
    if weights is not None and load is not None:
        raise BadRequest("Give either weights or a saved fusion, not both.")
    systems, cost = tuple(system_names(scores)), as_cost(cost)
    if save is not None and Path(save).resolve() == Path(output).resolve():
        raise BadRequest(f"{output}: cannot hold both the scores and the fusion. Give each its own file.")
    for written in filter(None, (output, save)):
        check_writable(written, inputs=[Path(path) for path in (trials, *scores, load) if path])
    fusion = None if weights is None else ScoreFusion(systems, tuple(map(float, weights)))
    if load is not None:
        fusion = _load(Path(load), systems)
    listed = read_trials(trials, encoding=encoding)
    inputs = np.column_stack(
        [each.scores for each in read_systems(scores, listed, score_column=score_column)]
    )
    fusion = fusion or _fit(systems, inputs[listed.bona_fide], listed.without_spoofs(), cost)
    if np.isnan(inputs).any():
        inputs, listed = inputs[listed.bona_fide], listed.without_spoofs()
    if save is not None:
        with atomic_path(save) as scratch:
            scratch.write_bytes(archive.pack(fusion))
    write_scores(output, listed, fusion(inputs))
    return fusion


def _fit(systems: tuple[str, ...], scores: Doubles, trials: Trials, cost: Cost) -> ScoreFusion:
    if trials.labels is None:
        raise BadRequest(f"{trials.path}: has no labels to fit a fusion to. Give --weights, or --load one.")
    weights, bias = fit_logistic(scores, labels_of(trials), prior=1 / (1 + np.exp(cost.threshold)))
    fusion = ScoreFusion(systems, tuple(weights.tolist()), bias)
    if not eer(fusion(scores), trials.labels):
        log.warning(
            "%s: the fusion makes no errors here, so its scores are overconfident. Add trials.", trials.path
        )
    return fusion


def _load(path: Path, systems: tuple[str, ...]) -> ScoreFusion:
    try:
        with path.open("rb") as file:
            fusion = archive.unpack(file.read(MAX_SAVED_BYTES), ScoreFusion, source=str(path))
    except OSError as error:
        raise BadRequest(f"{path}: cannot read this fusion ({error.strerror}). Check the path.") from error
    reordered = systems != fusion.systems and set(systems) == set(fusion.systems)
    if reordered or len(systems) != len(fusion.systems):
        raise BadRequest(f"{path}: fuses {', '.join(fusion.systems)}. Give a file for each, in that order.")
    return fusion
