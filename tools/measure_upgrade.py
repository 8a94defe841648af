"""That an impostor takes over a profile by an upgrade no more easily than they get into it by adaptation.

    python -m tools.measure_upgrade MODEL FOLDER...

MODEL is better than the embedded one, which enrols everybody. Each FOLDER holds enroll.csv and trials.txt.
Everybody tries all of their recordings on each profile, a day apart. No stranger passes the real gate on
lists of this size, so it is also opened wide.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from tools.replay import load, table
from voxkernel.arrays import groups
from voxkernel.system.model import embedded_model, load_model
from voxkernel.system.upgrading import Successor
from voxkernel.system.voice import update

DAY = 24 * 3600
WIDE_GATES = (1e-3, 1e-2, 1e-1)


def outcome(run, successor, observe, policy, voice, tests):
    """Whether any of the recordings was learnt, and whether they made the new voiceprint."""
    learnt = False
    for day, test in enumerate(tests):
        if new := update(run.system, voice, run.tests[test], day * DAY, supervised=False, policy=policy):
            learnt, voice = True, successor.with_login(new, *observe(test))
            if successor.taken_over(voice):
                return True, True
    return learnt, False


def measure(run, successor):
    """A test's speaker is taken to be the first model for which it is a target."""
    talkers = np.full(len(run.clips), -1)
    talkers[run.pairs[run.labels, 1][::-1]] = run.pairs[run.labels, 0][::-1]
    run = run.only(talkers[run.pairs[:, 1]] >= 0)
    models, tests = run.pairs.T
    attempts = [
        at for _, at in groups(models * len(run.voices) + np.where(run.labels, models, talkers[tests]))
    ]
    owners = np.array([run.labels[at[0]] for at in attempts])
    trials = run.system.measure(
        [x.voiceprint for x in run.voices], [x.observation for x in run.tests], run.pairs
    )
    observe, real = cache(lambda test: successor.observe(run.clips[test])), run.system.policy
    for policy in real, *(replace(real, gate_far=far, enrolment_far=far) for far in WIDE_GATES):
        possible = trials.raw >= run.system.raw_at_far(policy.enrolment_far, trials)  # the rest never pass
        results = np.array(
            [
                outcome(run, successor, observe, policy, run.voices[models[at[0]]], tests[at[possible[at]]])
                for at in attempts
            ]
        )
        yield [
            f"{policy.gate_far:g}",
            *(x for own in (~owners, owners) for x in (own.sum(), *results[own].sum(0))),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    successor = Successor(model.system(), model.name, model.digest)
    for folder in arguments.folders:
        header = [f"gate, {folder.name}", "impostors", "learnt", "took over", "owners", "learnt", "moved"]
        table(header, measure(load(embedded_model().system(), folder), successor))


if __name__ == "__main__":
    main()
