"""Pass-phrase accuracy: each model alone and fused, decisions, other channels, and the odd-take check.

    python -m tools.measure_passphrases FOLDER [--model PATH] [--step 1] [--parts accuracy takes channels]

FOLDER holds SPEAKER/WORD/TAKE files, enroll.csv, trials.txt and trials-wrong-word.txt. `--step N` takes
every Nth word as a pass-phrase; the simulated channels take a fifth of those.
"""

import argparse
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tools.replay import every_nth_word, heard_or_none, load, named, table
from voxkernel.audio.decode import read_audio
from voxkernel.errors import MixedSpeakers, RepeatedAudio
from voxkernel.passphrase.verifier import MODELS
from voxkernel.scoring.metrics import eer
from voxkernel.system.model import load_model
from voxkernel.system.policy import check_repeats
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
        outcomes = np.array([outcome(runs[0].system, files) for files in enrolments])
        rows.append([name, len(outcomes), *(100 * np.mean(outcomes == x) for x in ("refused", "warned"))])
    table(["enrolment", "cases", "refused %", "warned %"], rows)


def outcome(system, files):
    try:
        check_repeats(files)
        return "warned" if system.policy.check_files(system, files, None) else "passed"
    except (MixedSpeakers, RepeatedAudio):
        return "refused"


def channels(run):
    """Everybody who says one word shares the simulated room or line."""

    def through(channel, source):
        _, word, take = named(source)
        setup = zlib.crc32(b"measuring " + word.encode())
        return augment(read_audio(source), channel, setup=setup, rng=np.random.default_rng(take))

    rows = []
    for channel in ("room", "noisy", "phone"):
        tested = run.with_tests(lambda clip, channel=channel: through(channel, clip.source))
        files = [
            [heard_or_none(run.system, through(channel, x.source)) or x for x in own]
            for own in run.enrolments
        ]
        both = replace(tested, voices=[enrolled(run.system, own) for own in files])
        for name, one in ((f"{channel}, tests only", tested), (f"{channel}, enrolment too", both)):
            decided = decide(one)(far=0.01)
            shares = (100 * decided.accepted[one.labels == label].mean() for label in (True, False))
            rows.append([name, 100 * eer(decided.scores, one.labels), *shares])
    table(["simulated channel", "EER %", "owner accepted %", "impostors accepted %"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--step", type=int, default=1)
    parser.add_argument("--parts", nargs="+", default=["accuracy", "takes", "channels"])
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
        channels(load(system, given.folder, wanted=every_nth_word(given.folder, 5 * given.step), heard=heard))


if __name__ == "__main__":
    main()
