"""Running a trial list: every file is observed once, and every model enrolled once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxkernel.arrays import Doubles, Indices, Map, Mask, Scores
from voxkernel.audio.decode import as_clip
from voxkernel.audio.recording import Clip
from voxkernel.corpus.enrolments import Experiment, read_experiment
from voxkernel.corpus.scores import write_scores
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.trials import Trials
from voxkernel.errors import UnusableAudio
from voxkernel.recipes.model import ModelSource, load_model
from voxkernel.recipes.progress import with_progress
from voxkernel.recipes.workers import workers
from voxkernel.scoring.metrics import Cost, as_cost
from voxkernel.verifiers.blocks import measure_in_blocks
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.system import DEFAULT_FAR, System

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """A trial list, measured but not yet calibrated."""

    trials: Trials
    usable: Mask  # (N,)
    raw: Scores  # of the usable trials
    measures: Doubles
    unusable: list[str]  # why each file was refused


@dataclass(frozen=True, eq=False)
class Scored:
    trials: Trials
    scores: Scores  # log likelihood ratios in trial order; -inf where audio was unusable
    accepted: Mask | None
    unusable: list[str]

    def save(self, path: ListPath) -> None:
        write_scores(path, self.trials, self.scores, self.accepted)


def score(
    enroll: ListPath | None,
    trials: ListPath,
    *,
    model: ModelSource = None,
    decisions: bool = False,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    tests: ListPath | None = None,
    root: ListPath | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Scored:
    """Score a trial list, with no store. With `decisions`, also decide at `far` or `cost`."""
    system, cost = load_model(model).system(), None if cost is None else as_cost(cost)
    if decisions and not cost:
        system.check_far(far)
    experiment = read_experiment(enroll, trials, tests=tests, root=root)
    run = run_trials(system, experiment, channel=channel, jobs=jobs, progress=progress)
    scores, accepted = np.full(len(run.usable), -np.inf), None
    scores[run.usable] = system.llr(run.raw, run.measures)
    if decisions:
        accepted = np.zeros(len(scores), bool)
        accepted[run.usable] = system.judge(run.raw, run.measures, far=far, cost=cost).accepted
    return Scored(run.trials, scores, accepted, run.unusable)


def run_trials(
    system: System, experiment: Experiment, *, channel: int | None, jobs: int | None, progress: bool
) -> Run:
    """A model is enrolled from its usable files; one with none, like an unusable test, is not scored."""
    clips = list(dict.fromkeys([clip for own in experiment.enrolments for clip in own] + experiment.tests))
    with workers(jobs) as pool:

        def step(label: str) -> Map:
            return with_progress(pool, label) if progress else pool

        results = dict(zip(clips, step("observing")(partial(_observe, system, channel), clips), strict=True))
        seen = {clip: result for clip, result in results.items() if isinstance(result, Observation)}
        enrolments = [[seen[clip] for clip in own if clip in seen] for own in experiment.enrolments]
        voiceprints = list(step("enrolling")(system.enroll, filter(None, enrolments)))
        pairs = np.column_stack(
            [
                _renumbered([bool(own) for own in enrolments])[experiment.pairs[:, 0]],
                _renumbered([clip in seen for clip in experiment.tests])[experiment.pairs[:, 1]],
            ]
        )
        usable = pairs.min(axis=1) >= 0
        observations = [seen[clip] for clip in experiment.tests if clip in seen]
        raw, measures = measure_in_blocks(
            system.extractor.verifier, voiceprints, observations, pairs[usable], step("scoring")
        )
    unusable = list(dict.fromkeys(result for result in results.values() if isinstance(result, str)))
    for reason in unusable:
        log.warning("Unusable: %s", reason)
    return Run(experiment.trials, usable, raw, measures, unusable)


def _observe(system: System, channel: int | None, clip: Clip) -> Observation | str:
    try:
        return system.observe(as_clip(clip, channel))
    except UnusableAudio as error:
        return str(error)


def _renumbered(kept: Sequence[bool]) -> Indices:
    """Each kept item's place among the kept ones, and -1 for the rest."""
    return np.where(kept, np.cumsum(kept) - 1, -1)
