"""Fitting a model's calibration to the user's own labelled trials. Voiceprints stay valid."""

import logging
import os
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from voxkernel.arrays import Pairs, groups
from voxkernel.corpus.enrolments import Experiment, read_experiment
from voxkernel.corpus.tables import ListPath
from voxkernel.corpus.vector_files import VectorSource
from voxkernel.errors import BadList, BadRequest, CorpusTooSmall
from voxkernel.experiments.trials import run_trials
from voxkernel.experiments.vectors import vector_trials
from voxkernel.scoring.bootstrap import link_speakers
from voxkernel.scoring.calibration import TRIALS_PER_SPEAKER_PAIR, smallest_far
from voxkernel.scoring.metrics import cllr
from voxkernel.scoring.trials import LabelledScores
from voxkernel.service.decisions import percent
from voxkernel.service.registry import Registry
from voxkernel.store.database import Store
from voxkernel.system.model import Model, ModelSource, load_model
from voxkernel.system.system import DEFAULT_FAR, System
from voxkernel.system.voice import LEAST_CALIBRATED_FAR

log = logging.getLogger(__name__)
_FEWEST_TARGETS = 10


@dataclass(frozen=True)
class Rates:
    far: float
    frr: float
    cllr: float


@dataclass(frozen=True)
class Refit:
    """One condition's rates on the trials that it was fitted to, which flatter `after` a little."""

    condition: str
    targets: int
    nontargets: int
    smallest_far: float
    before: Rates
    after: Rates


@dataclass(frozen=True, eq=False)
class Calibrated:
    model: Model
    far: float  # that was asked for when measuring the rates
    conditions: list[Refit]
    unusable: list[str]

    def __str__(self) -> str:
        lines = [f"On these trials, asking for {percent(self.far)} false accepts:"]
        for refit in self.conditions:
            lines.append(
                f"{refit.condition}: {refit.targets:,} targets and {refit.nontargets:,} non-targets, "
                f"which support rates down to {refit.smallest_far:g}"
            )
            lines += [
                f"  {when:7} false accepts {rates.far:7.2%}   false rejects {rates.frr:7.2%}"
                f"   Cllr {rates.cllr:.3f}"
                for when, rates in [("before", refit.before), ("after", refit.after)]
            ]
        return "\n".join(lines)


def calibrate(
    enroll: ListPath | None,
    trials: ListPath,
    *,
    model: ModelSource = None,
    store: str | os.PathLike[str] | None = None,
    far: float = DEFAULT_FAR,
    tests: ListPath | None = None,
    root: ListPath | None = None,
    vectors: VectorSource | None = None,
    encoding: str | None = None,
    channel: int | None = None,
    jobs: int | None = None,
    progress: bool = True,
) -> Calibrated:
    """Refit each condition that has trials enough to support `far`; the others stay as they are.

    With a `store`, it is that store's model that is calibrated, and the store keeps the result.
    With `vectors`, the lists name those embeddings, and `model` is one that was trained on such.
    Trials that the key calls spoofs are left out.
    """
    lookup = None
    if vectors is None:
        experiment = read_experiment(enroll, trials, tests=tests, root=root, encoding=encoding, spoofs=False)
    elif store:
        raise BadRequest("A store decides on audio, so --vectors cannot calibrate it. Use -o.")
    else:
        model = load_model(model)
        lookup, experiment = vector_trials(model, enroll, trials, vectors, encoding=encoding, spoofs=False)
    if experiment.trials.labels is None:
        raise BadList(f"{trials}: has no labels. Calibration needs target or nontarget on each line.")
    with Store(store) if store else nullcontext() as opened:
        registry = Registry(opened, model) if opened else None
        model = registry.in_use() if registry else load_model(model)
        run = run_trials(lookup or model.system(), experiment, channel=channel, jobs=jobs, progress=progress)
        labels, speakers = experiment.trials.labels[run.usable], _speakers(experiment)[run.usable]
        labelled = LabelledScores(run.scores, labels, speakers, np.zeros(len(labels), np.intp))
        system, refits = _refit(model.system(), labelled, far, trials)
        if opened and system.smallest_far > DEFAULT_FAR >= model.system().smallest_far:
            raise CorpusTooSmall(
                f"{trials}: supports no false-accept rate under {system.smallest_far:g}, so the store "
                "would refuse every decision at the default rate. Add trials, or use -o alone."
            )
        if system.smallest_far > LEAST_CALIBRATED_FAR >= model.system().smallest_far:
            _warn_of_weaker_support(system.smallest_far)
        model = model.recalibrated(system)
        if registry:
            registry.adopt(model)
    return Calibrated(model, far, refits, run.unusable)


def reset_calibration(store: str | os.PathLike[str], *, model: ModelSource = None) -> None:
    """Undo `calibrate` in a store. With `model`, only for the people whom it enrolled."""
    with Store(store) as opened:
        Registry(opened, model).reset()


def _warn_of_weaker_support(smallest: float) -> None:
    log.warning(
        "These trials support no false-accept rate under %g. With this calibration `serve` needs --far %g or "
        "more, and `verify` does not adapt. To keep both, add speakers and calibrate with --far %g.",
        smallest,
        smallest,
        LEAST_CALIBRATED_FAR,
    )


def _refit(old: System, trials: LabelledScores, far: float, path: ListPath) -> tuple[System, list[Refit]]:
    calibrations, refits, shortfalls = list(old.calibrations), [], []
    for condition, at in groups(trials.scores.conditions):
        own = trials[at]
        name, calibration = old.condition_names[condition], old.calibration_for(condition)
        targets, impostors = int(own.targets.sum()), int((~own.targets).sum())
        if targets < _FEWEST_TARGETS or smallest_far(own) > far:
            shortfalls.append(
                f"{name}: {targets} target trials, and {impostors} non-target trials between "
                f"{own.speaker_pairs} pairs of speakers"
            )
            continue
        calibrations[condition] = fitted = calibration.refitted(own)
        before, after = (
            _rates(replace(old, calibrations=(one,) * 3), far, own) for one in (calibration, fitted)
        )
        refits.append(Refit(name, targets, impostors, fitted.smallest_far, before, after))
    if not refits:
        raise CorpusTooSmall(
            f"{path}: too few usable trials ({'; '.join(shortfalls) or 'none'}). "
            f"A rate of {far:g} needs {_FEWEST_TARGETS} targets, and {3 / far:.0f} non-targets between "
            f"{3 / far / TRIALS_PER_SPEAKER_PAIR:.0f} pairs of speakers. Add trials."
        )
    for shortfall in shortfalls:
        log.warning("Left as it was, with too few trials: %s.", shortfall)
    return replace(old, calibrations=tuple(calibrations)), refits


def _speakers(experiment: Experiment) -> Pairs:
    """Numbers for who speaks on each side of a trial: what target trials join is one person."""
    sides = experiment.pairs + np.array([0, len(experiment.enrolments)], np.intp)
    return link_speakers(sides, sides[experiment.trials.labels])


def _rates(system: System, far: float, trials: LabelledScores) -> Rates:
    decided = system.judge(trials.scores, far=max(far, system.smallest_far))
    accepted, labels = decided.accepted, trials.targets
    return Rates(
        float(accepted[~labels].mean()), float(1 - accepted[labels].mean()), cllr(decided.scores, labels)
    )
