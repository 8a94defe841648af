"""Train every classic recipe and score both lists: the table and the DET plot of docs/recipes.md.

python -m tools.compare_recipes SPEECH WORK [RECIPE...]

SPEECH holds background/, eval-mic/ and eval-phone/. Models and scores go to WORK, and a recipe whose
results are there already is not run again.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.corpus.corpora import read_corpus
from voxkernel.experiments.plots import det_plot

LISTS = ("eval-mic", "eval-phone")
CLASSIC = (
    "gmm-ml gmm-ubm frame-svm glds-svm gmm-svm gmm-svm-rbf fisher-svm score-space-svm "
    "tokyotech-sre10-glds tokyotech-sre10"
)
HEADINGS = "recipe | mic EER | minDCF | phone EER | minDCF | training, core-minutes | GB | times real time"


def run(*words: object) -> tuple[float, float]:
    """Run the command: its CPU seconds, and its peak memory in GB."""
    process = subprocess.Popen([sys.executable, "-m", "voxkernel", *map(str, words)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"voxkernel {words[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def costs(speech: Path, work: Path, recipe: str) -> dict[str, tuple[float, float]]:
    done, model = work / f"{recipe}.json", work / f"{recipe}.vox"
    if not done.exists():
        spent = {"train": run("train", recipe, speech / "background", "-o", model)}
        for name in LISTS:
            lists = "--enroll", speech / name / "enroll.csv", "--trials", speech / name / "trials.txt"
            spent[name] = run("score", "--model", model, *lists, "-o", work / name / f"{recipe}.txt")
        done.write_text(json.dumps(spent))
    return json.loads(done.read_text())


def main() -> None:
    speech, work, recipes = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or CLASSIC.split()
    spent = [costs(speech, work, recipe) for recipe in recipes]
    results = []
    for name in LISTS:
        scores = [work / name / f"{recipe}.txt" for recipe in recipes]
        results.append(
            voxkernel.evaluate_systems(scores, speech / name / "trials.txt", report=work / f"{name}.html")
        )
        det_plot(results[-1]).savefig(work / f"det-{name}.png", dpi=110)
    seconds = sum(read_audio(one.clip).seconds for one in read_corpus(speech / "eval-phone"))
    print(f"| {HEADINGS} |\n|{'---|' * (HEADINGS.count('|') + 1)}")
    for recipe, cost, *errors in zip(recipes, spent, *results, strict=True):
        rates = " | ".join(f"{one.eer:.1%} | {one.min_dcf:.2f}" for one in errors)
        speeds = " / ".join(f"{seconds / cost[name][0]:.0f}" for name in LISTS)
        print(f"| `{recipe}` | {rates} | {cost['train'][0] / 60:.1f} | {cost['train'][1]:.1f} | {speeds} |")


if __name__ == "__main__":
    main()
