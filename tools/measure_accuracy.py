"""Print a model's errors on lists in which owners and strangers share a condition: docs/accuracy.md's table.

    python -m tools.measure_accuracy [--model PATH] FOLDER...

Each FOLDER holds enroll.csv and trials.txt. ENROLMENTS+TESTS takes the two from different folders.
"""

import argparse
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from voxkernel.corpus.enrolments import read_experiment
from voxkernel.experiments.trials import run_trials
from voxkernel.scoring.metrics import eer
from voxkernel.system.model import load_model

HEADINGS = (
    "list | EER | false accepts at 1% | false rejects (expected) | false accepts at 0.1% | false rejects"
)


@dataclass(frozen=True)
class Row:
    """A refused recording counts as a false reject, and is left out of the false accepts."""

    name: str
    eer: float
    far: float
    frr: float
    expected_frr: float
    strict_far: float
    strict_frr: float

    def __str__(self):
        return (
            f"| {self.name} | {self.eer:.1%} | {self.far:.2%} | {self.frr:.0%} ({self.expected_frr:.0%}) "
            f"| {self.strict_far:.2%} | {self.strict_frr:.0%} |"
        )


def measure(system, folders):
    enrolments, _, tests = str(folders).partition("+")
    name = " enrolled, then ".join(Path(folder).name for folder in (enrolments, tests) if folder)
    experiment = read_experiment(Path(enrolments, "enroll.csv"), Path(tests or enrolments, "trials.txt"))
    run = run_trials(system, experiment, channel=None, jobs=None, progress=False)
    owners, targets = experiment.trials.labels.sum(), experiment.trials.labels[run.usable]
    usual, strict = (system.judge(run.scores, far=max(far, system.smallest_far)) for far in (0.01, 0.001))
    rates = [(x.accepted[~targets].mean(), 1 - x.accepted[targets].sum() / owners) for x in (usual, strict)]
    return Row(name, eer(usual.scores, targets), *rates[0], usual.expected_frr[targets].mean(), *rates[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--model")
    given = parser.parse_args()
    system, rows = load_model(given.model).system(), []
    print(f"| {HEADINGS} |\n|{'---|' * (HEADINGS.count('|') + 1)}")
    for folders in given.folders:
        rows.append(measure(system, folders))
        print(rows[-1], flush=True)
    print(Row("median", *np.median([astuple(row)[1:] for row in rows], axis=0)))


if __name__ == "__main__":
    main()
