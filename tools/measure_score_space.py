"""The score-space SVM against GMM-UBM, by normalisation and by the test's length: a table of docs/recipes.md.

python -m tools.measure_score_space BACKGROUND LISTS

LISTS holds enroll.csv and trials.txt of wideband speech, whose files are named SPEAKER-SESSION-NUMBER.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxkernel.arrays import groups, numbered, total
from voxkernel.corpus.corpora import read_corpus
from voxkernel.corpus.enrolments import read_experiment
from voxkernel.embedders.training_set import TrainingSet
from voxkernel.frontend.speech import FRAMES_PER_SECOND, speech_pieces
from voxkernel.scoring.metrics import eer
from voxkernel.training.examples import Talkers
from voxkernel.training.parts import prepare_examples
from voxkernel.training.recipes import load_recipe
from voxkernel.training.runner import open_runner
from voxkernel.training.split import assign_roles
from voxkernel.verifiers.normalized import moments, standardize
from voxkernel.verifiers.protocol import Batch, score_all

COHORT, SHORT_SECONDS = 40, 2


def trained(corpus, runner):
    """The recipes' wideband verifiers, on the same speakers, and a cohort of others."""
    recipe, space = load_recipe("gmm-ubm"), load_recipe("score-space-svm").parts["wideband"].verifier
    roles, part = assign_roles(read_corpus(corpus), None, None, recipe.split, 0), recipe.parts["wideband"]
    examples = prepare_examples(
        recipe, replace(roles, cohort=roles.dev), (), Talkers.of(roles.background), runner
    )
    data, cohort = (
        TrainingSet([one for one in own if part.frontend in one.keys], part.frontend, 0, runner, "wideband")
        for own in (examples.background, examples.cohort)
    )
    settings = {
        "`gmm-ubm`": part.verifier,
        "score space, whitened by the background": replace(space, whitening="background"),
        "score space, whitened by the utterance": space,
    }
    members = cohort.only(cohort.spread(COHORT, "cohort members")).examples
    return {name: own.train(data) for name, own in settings.items()}, members


def heard(clip):
    return next(speech_pieces(clip, min_seconds=1))


def shortened(speech):
    spoken = np.flatnonzero(speech.mask)[: SHORT_SECONDS * FRAMES_PER_SECOND]
    return speech.cut(spoken[0], spoken[-1] + 1)


def error_rates(verifier, members, enrolments, tests, sessions, pairs, labels):
    """For short, whole and joined tests: the EER with no normalisation, with T-norm and with S-norm."""
    cohort = Batch(map(verifier.observe, members))
    others = Batch(verifier.enroll([one]) for one in cohort)
    models = Batch(verifier.enroll(list(map(verifier.observe, own))) for own in enrolments)
    of_models, whole = moments(score_all(verifier, models, cohort)), list(map(verifier.observe, tests))
    joined, first = np.unique(
        np.column_stack([pairs[:, 0], sessions[pairs[:, 1]]]), axis=0, return_index=True
    )
    for observed, trials, targets in (
        ([verifier.observe(shortened(test)) for test in tests], pairs, labels),
        (whole, pairs, labels),
        ([total(whole[at] for at in own) for _, own in groups(sessions)], joined, labels[first]),
    ):
        raw, of_tests = (
            verifier.score(models, observed, trials),
            moments(score_all(verifier, others, observed).T),
        )
        t, z = standardize(raw, of_tests[trials[:, 1]]), standardize(raw, of_models[trials[:, 0]])
        yield " / ".join(f"{100 * eer(scores, targets):.1f}" for scores in (raw, t, t + z))


def main():
    corpus, lists = map(Path, sys.argv[1:])
    experiment = read_experiment(lists / "enroll.csv", lists / "trials.txt")
    with open_runner(None, None, None, True) as runner:
        verifiers, members = trained(corpus, runner)
    enrolments, tests = (
        [list(map(heard, own)) for own in experiment.enrolments],
        list(map(heard, experiment.tests)),
    )
    sessions = numbered(Path(clip.source).stem.rpartition("-")[0] for clip in experiment.tests)
    seconds = np.array([test.quality.seconds for test in tests])
    lengths = SHORT_SECONDS, np.median(seconds), np.median(np.bincount(sessions, seconds))
    print(
        "| EER %, raw / T-norm / S-norm |",
        *(f"{length:.0f} s |" for length in lengths),
        f"{sessions.max() + 1} sessions",
    )
    for name, verifier in verifiers.items():
        rates = error_rates(
            verifier, members, enrolments, tests, sessions, experiment.pairs, experiment.trials.labels
        )
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
