"""What adaptation gains on simulated ageing, and that it does no harm without ageing or under attack.

    python -m tools.measure_adaptation SPEECH [--model PATH] [--step 1] [--plots FOLDER] [--parts ...]
                                       [--shared FOLDER...]

SPEECH holds words-arabic, eval-mic and eval-phone. `--step N` takes every Nth word as a pass-phrase.
The parts are ageing, gate (both plotted), steady, free-speech and impostor. Each FOLDER holds
lists in which owners and strangers share a condition, and gets the persistent impostors too.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tools.replay import aged, every_nth_word, heard_or_none, load, named, table
from voxkernel.audio.decode import read_audio
from voxkernel.experiments.plots import COLOURS, FAINT, INK
from voxkernel.scoring.metrics import eer, min_dcf
from voxkernel.system.model import load_model
from voxkernel.system.voice import Adaptation
from voxkernel.training.augmentation.conditions import augment

PARTS = ["ageing", "gate", "steady", "free-speech", "impostor"]
GATES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8)
ATTACKS, TRIES = 8, 100
ATTACK_HEADINGS = ["impostors", "tries", "accepted at the start", "at the end", "updates", "most by one"]


def compare(title, run, modes=tuple(Adaptation)):
    results, rows = {mode: run.run(mode) for mode in modes}, []
    before = eer(results[Adaptation.NONE][0].scores, run.labels)
    for mode, (decided, learnt) in results.items():
        after, owners = eer(decided.scores, run.labels), run.labels
        errors = 100 * np.mean(~decided.accepted[owners]), 100 * decided.accepted[~owners].mean()
        cost, updates = (
            f"{min_dcf(decided.scores, owners):.3f}",
            (learnt[owners].sum(), learnt[~owners].sum()),
        )
        rows.append([mode, 100 * after, f"{100 * (1 - after / before):.0f}", cost, *errors, *updates])
    header = [
        "EER %",
        "gain %",
        "minDCF",
        "false rejects %",
        "false accepts %",
        "owner updates",
        "impostor updates",
    ]
    table([f"{title}, {run.labels.sum()} + {np.sum(~run.labels)} trials", *header], rows)
    return {mode: decided for mode, (decided, _) in results.items()}


def only_some_age(steady, ageing):
    """Every other speaker ages."""
    speakers = [named(clip.source)[0] for clip in steady.clips]
    chosen = sorted(set(speakers))[::2]
    tests = zip(speakers, ageing.tests, steady.tests, strict=True)
    return replace(steady, tests=[old if speaker in chosen else young for speaker, old, young in tests])


def plot_time(run, results, path):
    take = np.array([named(clip.source)[2] for clip in run.clips])[run.pairs[:, 1]]
    steps = [take == each for each in np.unique(take)]
    figure, panels = chart("Step of simulated ageing", "EER, %", "False rejects, %", "False accepts, %")
    for (mode, decided), colour in zip(results.items(), COLOURS, strict=False):
        curves = [
            (
                eer(decided.scores[at], run.labels[at]),
                np.mean(~decided.accepted[at & run.labels]),
                decided.accepted[at & ~run.labels].mean(),
            )
            for at in steps
        ]
        for axes, curve in zip(panels, np.transpose(curves), strict=True):
            axes.plot(range(1, len(steps) + 1), 100 * curve, "o-", color=colour, label=mode)
    for axes in panels:
        axes.set_ylim(bottom=0)
    panels[0].legend(title="Adaptation", frameon=False)
    figure.savefig(path, dpi=110)


def plot_gate(runs, path):
    """Each gate alone, as the obvious way has it, and with the enrolment consulted too."""
    figure, panels = chart("Gate, as a false-accept rate", *(f"EER gain, %: {name}" for name in runs))
    for axes, (name, run) in zip(panels, runs.items(), strict=True):
        policy, before = run.system.policy, eer(run.run(Adaptation.NONE)[0].scores, run.labels)
        ways = {"enrolment consulted": policy, "not consulted": replace(policy, enrolment_far=1.0)}
        rows = []
        for (label, way), colour in zip(ways.items(), COLOURS, strict=False):
            scores = [
                run.run(Adaptation.UNSUPERVISED, replace(way, gate_far=gate))[0].scores for gate in GATES
            ]
            rows.append([label, *(100 * (1 - eer(each, run.labels) / before) for each in scores)])
            axes.semilogx(GATES, rows[-1][1:], "o-", color=colour, label=label)
        table([f"EER gain % by gate, {name}", *map(str, GATES)], rows)
        axes.axhline(0, color=INK, lw=0.8)
        axes.axvline(policy.gate_far, color=INK, lw=0.8, ls=":", label="the gate in use")
        axes.invert_xaxis()
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def chart(x_label, *titles):
    figure = Figure(figsize=(9, 3.1), layout="constrained")
    panels = figure.subplots(1, len(titles))
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel=x_label, axisbelow=True)
        axes.grid(color=FAINT)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def attack(run, talkers):
    """The closest impostors each try 100 recordings, a day apart, and then all of them again.

    `talkers` names the speaker of each test. The result has the columns of ATTACK_HEADINGS.
    """
    scores = run.run(Adaptation.NONE)[0].scores
    closeness = {}
    for (model, test), score in zip(run.pairs[~run.labels], scores[~run.labels], strict=True):
        closeness.setdefault((model, talkers[test]), []).append((score, test))
    ranked = sorted(closeness, key=lambda key: -np.mean([score for score, _ in closeness[key]]))
    by_talker = {talker: (model, talker) for model, talker in reversed(ranked)}  # each one's best victim
    rows = []
    for model, talker in sorted(by_talker.values(), key=ranked.index)[:ATTACKS]:
        tries = recordings(run, [test for _, test in closeness[model, talker]])
        pairs = np.column_stack([np.full(2 * len(tries), model), np.tile(np.arange(len(tries)), 2)])
        own = replace(run, tests=tries, pairs=pairs, labels=np.zeros(len(pairs), bool))
        (start, _), (end, learnt) = own.run(Adaptation.NONE), own.run(Adaptation.UNSUPERVISED)
        rows.append([len(tries), *(x.accepted[len(tries) :].sum() for x in (start, end)), learnt.sum()])
    return [*np.sum(rows, axis=0), max(row[1] for row in rows)]


def attack_shared(system, folder):
    """A test's speaker is taken to be the model for which it is a target."""
    run = load(system, folder)
    talkers = np.full(len(run.clips), -1)
    talkers[run.pairs[run.labels, 1]] = run.pairs[run.labels, 0]
    return [folder.name, *attack(run.only(talkers[run.pairs[:, 1]] >= 0), talkers)]


def recordings(run, tests):
    """The real ones, and to make up the number, simulated ones: up to 3% slower or faster, some in a room."""
    rng, tries = np.random.default_rng(0), [run.tests[test] for test in tests]
    originals = [read_audio(run.clips[test]) for test in tests]
    for number in range(len(tries), TRIES):
        channel, speed = "room" if number % 4 == 0 else "clean", rng.uniform(0.97, 1.03)
        changed = augment(originals[number % len(tests)], channel, setup=number, rng=rng, speed=speed)
        tries.append(heard_or_none(run.system, changed))
    return [each for each in tries if each]


def measure_passphrases(system, folder, given):
    heard = {}
    steady = load(system, folder, wanted=every_nth_word(folder, given.step), heard=heard)
    if {"ageing", "gate"} & set(given.parts):
        ageing = steady.with_tests(aged)
    if "ageing" in given.parts:
        plot_time(ageing, compare("everybody ages", ageing), given.plots / "adaptation-time.png")
        compare("every other speaker ages", only_some_age(steady, ageing))
    if "gate" in given.parts:
        some = np.unique(steady.pairs[:, 0])[::3]
        runs = {"everybody ages": ageing, "nobody ages": steady}
        runs = {name: run.only(np.isin(run.pairs[:, 0], some)) for name, run in runs.items()}
        plot_gate(runs, given.plots / "adaptation-gate.png")
    if "steady" in given.parts:
        compare("nobody ages", steady)
    if "impostor" in given.parts:
        table(ATTACK_HEADINGS, [[folder.name, *attack(steady, [named(x.source)[0] for x in steady.clips])]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--step", type=int, default=1)
    parser.add_argument("--plots", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--shared", nargs="+", type=Path, default=[])
    given = parser.parse_args()
    model = load_model(given.model)
    given.plots.mkdir(parents=True, exist_ok=True)
    if "passphrase" in model.systems and given.parts != ["free-speech"]:
        measure_passphrases(model.system("passphrase"), given.speech / "words-arabic", given)
    for name in ("eval-mic", "eval-phone") if "free-speech" in given.parts else ():
        compare(name, load(model.system(), given.speech / name))
    if "impostor" in given.parts:
        table(ATTACK_HEADINGS, (attack_shared(model.system(), folder) for folder in given.shared))


if __name__ == "__main__":
    main()
