"""Running a trial list: every file is observed once, and every model enrolled once."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from voxkernel.arrays import Indices, Map, Mask, Scores
from voxkernel.audio.decode import as_clip
from voxkernel.audio.recording import Clip
from voxkernel.corpus.enrolments import Experiment, read_experiment
from voxkernel.corpus.scores import write_scores
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.trials import Trials
from voxkernel.corpus.vector_files import VectorSource
from voxkernel.errors import BadList, BadRequest, UnusableAudio
from voxkernel.experiments.adapting import run_adapting
from voxkernel.experiments.vectors import vector_trials
from voxkernel.parallel.pool import workers
from voxkernel.parallel.progress import with_progress
from voxkernel.scoring.metrics import Cost, as_cost
from voxkernel.scoring.trials import RawScores
from voxkernel.system.model import PASSPHRASE, SPEAKER, ModelSource, load_model
from voxkernel.system.system import DEFAULT_FAR, System
from voxkernel.system.voice import Adaptation, enrolled
from voxkernel.verifiers.fused import measure_in_blocks

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """A trial list, measured but not yet calibrated."""

    trials: Trials
    usable: Mask  # (N,)
    scores: RawScores  # of the usable trials
    unusable: list[str]  # why each file was refused


@dataclass(frozen=True, eq=False)
class Scored:
    trials: Trials
    scores: Scores  # log likelihood ratios in trial order; -inf where audio was unusable
    accepted: Mask | None
    unusable: list[str]
    calibrated: bool = True  # False for the plain cosines of vectors that have no model

    def save(self, path: ListPath) -> None:
        write_scores(path, self.trials, self.scores, self.accepted)


def score(
    enroll: ListPath | None,
    trials: ListPath,
    *,
    model: ModelSource = None,
    passphrase: bool = False,
    adapt: Adaptation | str = Adaptation.NONE,
    vectors: VectorSource | None = None,
    decisions: bool = False,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    tests: ListPath | None = None,
    root: ListPath | None = None,
    encoding: str | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Scored:
    """Score a trial list, with no store. With `decisions`, also decide at `far` or `cost`.

    With `adapt`, trials run in order, a day apart, and each is scored before it may change its model.
    Only "supervised" reads the labels.

    With `vectors`, the lists name those embeddings, and `model` is one that was trained on such vectors.
    If there is none, the scores are plain cosines.
    """
    if adapt not in tuple(Adaptation):
        raise BadRequest(f"adapt is one of {', '.join(Adaptation)}; not {adapt!r}.")
    cost = None if cost is None else as_cost(cost)
    if vectors is None:
        system = load_model(model).system(PASSPHRASE if passphrase else SPEAKER)
        experiment = read_experiment(enroll, trials, tests=tests, root=root, encoding=encoding)
    elif passphrase or adapt != Adaptation.NONE:
        raise BadRequest("--passphrase and --adapt need the audio. Drop them, or --vectors.")
    else:
        system, experiment = vector_trials(model, enroll, trials, vectors, encoding=encoding)
    calibrated = any(system.calibrations)
    if decisions and not calibrated:
        raise BadRequest(
            "Plain cosines have no threshold. For decisions, give a --model from `train --vectors`."
        )
    if decisions and not cost:
        system.check_far(far)
    if adapt == Adaptation.SUPERVISED and experiment.trials.labels is None:
        raise BadList(
            f"{trials}: has no labels, and supervised adaptation learns from the targets. Add them."
        )
    run = run_trials(
        system,
        experiment,
        adapt=Adaptation(adapt),
        channel=channel,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    scores, accepted = np.full(len(run.usable), -np.inf), None
    scores[run.usable] = system.llr(run.scores) if calibrated else run.scores.raw
    if decisions:
        accepted = np.zeros(len(scores), bool)
        accepted[run.usable] = system.judge(run.scores, far=far, cost=cost).accepted
    return Scored(run.trials, scores, accepted, run.unusable, calibrated)


def run_trials(
    system: System,
    experiment: Experiment,
    *,
    adapt: Adaptation = Adaptation.NONE,
    channel: int | None,
    jobs: int | None,
    scheduler: str | None = None,
    progress: bool,
) -> Run:
    """A model is enrolled from its usable files; one with none, like an unusable test, is not scored."""
    files = dict.fromkeys(clip for own in experiment.enrolments for clip in own)
    with workers(jobs, scheduler) as pool:

        def step(label: str) -> Map:
            return with_progress(pool, label) if progress else pool

        def observe_all(
            clips: Collection[Clip], how: Callable[[Clip], object], label: str
        ) -> dict[Clip, Any]:
            return dict(zip(clips, step(label)(partial(_observe, how, channel), clips), strict=True))

        observe: Callable[[Clip], object] = (
            system.observe if adapt == Adaptation.NONE else system.extractor.observe_briefly
        )
        results = observe_all(files, observe, "observing enrolments")
        seen = _usable(results)
        enrolments = [[seen[clip] for clip in own if clip in seen] for own in experiment.enrolments]
        enroll = system.enroll if adapt == Adaptation.NONE else partial(enrolled, system)
        models = list(step("enrolling")(enroll, filter(None, enrolments)))
        if adapt == Adaptation.NONE:
            observe = system.observer(against=models)
        results |= observe_all(
            [clip for clip in experiment.tests if clip not in files], observe, "observing tests"
        )
        seen = _usable(results)
        pairs = np.column_stack(
            [
                _renumbered([bool(own) for own in enrolments])[experiment.pairs[:, 0]],
                _renumbered([clip in seen for clip in experiment.tests])[experiment.pairs[:, 1]],
            ]
        )
        usable = pairs.min(axis=1) >= 0
        tests, pairs = [seen[clip] for clip in experiment.tests if clip in seen], pairs[usable]
        if adapt == Adaptation.NONE:
            scores = measure_in_blocks(system.measure, models, tests, pairs, step("scoring"))
        else:
            labels = experiment.trials.labels
            vouched = labels[usable] if adapt == Adaptation.SUPERVISED and labels is not None else None
            scores, _ = run_adapting(system, models, tests, pairs, vouched, step("adapting"))
    unusable = list(dict.fromkeys(result for result in results.values() if isinstance(result, str)))
    for reason in unusable:
        log.warning("Unusable: %s", reason)
    return Run(experiment.trials, usable, scores, unusable)


def _observe(observe: Callable[[Clip], object], channel: int | None, clip: Clip) -> object:
    """The reason, as text, if the file is unusable."""
    try:
        return observe(as_clip(clip, channel))
    except UnusableAudio as error:
        return str(error)


def _usable(results: dict[Clip, Any]) -> dict[Clip, Any]:
    return {clip: result for clip, result in results.items() if not isinstance(result, str)}


def _renumbered(kept: Sequence[bool]) -> Indices:
    """Each kept item's place among the kept ones, and -1 for the rest."""
    return np.where(kept, np.cumsum(kept) - 1, -1)
