"""Pass-phrase accuracy: each model alone and fused, decisions, other channels, and the odd-take check.

    python -m tools.measure_passphrases FOLDER [--model PATH] [--step 1] [--parts accuracy takes channels]
                                        [--conditions FILE]

FOLDER holds SPEAKER/WORD/TAKE files, enroll.csv, trials.txt and trials-wrong-word.txt. `--step N` takes
every Nth word as a pass-phrase; the simulated channels take a fifth of those. FILE is a Python file whose
CONDITIONS maps names to functions of 16 kHz speech and of somebody else's talk.
"""

import argparse
import runpy
import zlib
from dataclasses import replace
from functools import partial
from importlib import resources
from pathlib import Path

import numpy as np

from tools.replay import every_nth_word, heard_or_none, load, named, table
from voxkernel.audio.decode import WIDE_RATE, read_audio
from voxkernel.errors import MixedSpeakers
from voxkernel.passphrase.verifier import MODELS
from voxkernel.scoring.metrics import eer
from voxkernel.system.model import load_model
from voxkernel.system.voice import enrolled
from voxkernel.training.augmentation.conditions import augment

CHOSEN_ON = 8  # the first speakers, on whom settings were chosen


def decide(run):
    voiceprints, heard = [x.voiceprint for x in run.voices], [x.observation for x in run.tests]
    return partial(run.system.judge, run.system.measure(voiceprints, heard, run.pairs))


def each_score(run):
    """The wideband part's models, on the trials that it hears."""
    voiceprints = [voice.voiceprint.sides[0].parts.get("wideband") for voice in run.voices]
    takes = [test.observation.parts.get("wideband") for test in run.tests]
    wide = np.array([bool(voiceprints[model] and takes[test]) for model, test in run.pairs])
    verifier = run.system.extractor.verifier.parts["wideband"].verifier
    return verifier.each_score(voiceprints, takes, run.pairs[wide]), run.labels[wide]


def accuracy(runs):
    alone, judges = [each_score(run) for run in runs], [decide(run) for run in runs]
    fused = [judge(far=0.01).scores for judge in judges]
    rows = [[name, *(100 * eer(s[:, at], labels) for s, labels in alone)] for at, name in enumerate(MODELS)]
    for name, wanted in speaker_groups(runs):
        errors = (100 * eer(s[at], run.labels[at]) for s, run, at in zip(fused, runs, wanted, strict=True))
        rows.append([f"fused, {name}", *errors])
    table(["EER %", "impostor says the phrase", "owner says another word"], rows)
    rows = []
    for far in (0.01, 0.001):
        accepted = [judge(far=far).accepted for judge in judges]
        for name, wanted in speaker_groups(runs):
            wrong = (
                100 * x[at & ~run.labels].mean() for x, run, at in zip(accepted, runs, wanted, strict=True)
            )
            rows.append([f"{far}, {name}", 100 * accepted[0][wanted[0] & runs[0].labels].mean(), *wrong])
    table(["accepted % at --far", "owner", "impostors", "owner's other words"], rows)


def speaker_groups(runs):
    """Everybody, then the speakers that settings were chosen on, then the rest: a mask for each run."""
    speakers = sorted({named(clip.source)[0] for clip in runs[0].clips})
    firsts = []
    for run in runs:
        owners = np.array([named(files[0].source)[0] in speakers[:CHOSEN_ON] for files in run.enrolments])
        talkers = np.array([named(clip.source)[0] in speakers[:CHOSEN_ON] for clip in run.clips])
        firsts.append(owners[run.pairs[:, 0]].astype(int) + talkers[run.pairs[:, 1]])
    yield "all speakers", [each >= 0 for each in firsts]
    yield f"the first {CHOSEN_ON}", [each == 2 for each in firsts]
    yield "the others", [each == 0 for each in firsts]


def takes(runs):
    """Honest enrolments, and ones whose last take is swapped for a trial's test."""
    rng, rows = np.random.default_rng(0), []
    kinds = {"three honest takes": runs[0].enrolments}
    for name, run in zip(("one is a stranger saying the phrase", "one is another word"), runs, strict=True):
        swaps = rng.permutation(run.pairs[~run.labels])[: len(run.enrolments)]
        kinds[name] = [[*run.enrolments[model][:2], run.tests[test]] for model, test in swaps]
    for name, enrolments in kinds.items():
        outcomes = np.array([is_refused(runs[0].system, files) for files in enrolments])
        rows.append([name, len(outcomes), 100 * outcomes.mean()])
    table(["enrolment", "cases", "refused %"], rows)


def is_refused(system, files):
    try:
        system.policy.check_files(system, files, None)
    except MixedSpeakers:
        return True
    return False


def channels(run, conditions):
    """Owners and strangers share the simulated condition, at enrolment and in the tests."""
    sources = [clip.source for clip in run.clips] + [file.source for own in run.enrolments for file in own]
    clean = [read_audio(source) for source in sources]
    ways = {channel: partial(through_channel, channel, sources) for channel in ("noisy", "phone")}
    ways |= {name: partial(through_condition, change) for name, change in conditions.items()}
    rows = []
    for name, way in ways.items():
        observed = {x: heard_or_none(run.system, y) for x, y in zip(sources, way(clean), strict=True)}
        tests, takes = (
            [observed[x.source] for x in run.clips],
            [[observed[x.source] for x in y] for y in run.enrolments],
        )
        usable = np.array([bool(tests[test]) and all(takes[model]) for model, test in run.pairs])
        voices = [
            enrolled(run.system, x) if all(x) else old for x, old in zip(takes, run.voices, strict=True)
        ]
        tests = [new or old for new, old in zip(tests, run.tests, strict=True)]
        one = replace(run, voices=voices, tests=tests).only(usable)
        decided = decide(one)(far=0.01)
        owners = decided.accepted[one.labels].sum() / run.labels.sum()  # a refusal turns the owner away
        shares = eer(decided.scores, one.labels), owners, decided.accepted[~one.labels].mean()
        rows.append([name, *(100 * share for share in shares)])
    table(["simulated condition", "EER %", "owner accepted %", "impostors accepted %"], rows)


def through_channel(channel, sources, recordings):
    """One of training's channels, drawn anew for each word."""
    for source, recording in zip(sources, recordings, strict=True):
        _, word, take = named(source)
        setup = zlib.crc32(b"measuring " + word.encode())
        yield augment(recording, channel, setup=setup, rng=np.random.default_rng(take))


def through_condition(change, recordings):
    """All the takes pass through it end to end, at one level and with a gap after each."""
    talk = read_audio(resources.files("voxkernel") / "examples/john-1.opus").samples
    spaced = [np.r_[0.05 * x.samples / x.samples.std(), np.zeros(WIDE_RATE // 4)] for x in recordings]
    changed = change(np.concatenate(spaced).astype(np.float32), talk)
    for recording, samples in zip(
        recordings, np.split(changed, np.cumsum([len(x) for x in spaced])), strict=False
    ):
        own = samples[: len(recording.samples)]
        yield replace(recording, samples=np.float32(0.7 * own / np.abs(own).max()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--step", type=int, default=1)
    parser.add_argument("--parts", nargs="+", default=["accuracy", "takes", "channels"])
    parser.add_argument("--conditions")
    given = parser.parse_args()
    system, heard = load_model(given.model).system("passphrase"), {}
    wanted = every_nth_word(given.folder, given.step)
    if {"accuracy", "takes"} & set(given.parts):
        runs = [load(system, given.folder, x, wanted, heard) for x in ("trials.txt", "trials-wrong-word.txt")]
    if "accuracy" in given.parts:
        accuracy(runs)
    if "takes" in given.parts:
        takes(runs)
    if "channels" in given.parts:
        run = load(system, given.folder, wanted=every_nth_word(given.folder, 5 * given.step), heard=heard)
        channels(run, runpy.run_path(given.conditions)["CONDITIONS"] if given.conditions else {})


if __name__ == "__main__":
    main()
