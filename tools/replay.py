"""What the pass-phrase and adaptation measurements share: files are heard once, and then replayed."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr

from voxkernel.audio.decode import read_audio
from voxkernel.corpus.enrolments import read_experiment
from voxkernel.errors import UnusableAudio
from voxkernel.experiments.adapting import run_adapting
from voxkernel.system.voice import Adaptation, enrolled
from voxkernel.training.augmentation.rooms import convolve, minimum_phase

AGEING_SPEED, AGEING_DB = 0.07, 9.0


@dataclass(frozen=True)
class Replay:
    """A trial list without its unusable files."""

    system: object
    clips: list  # of the tests
    enrolments: list  # each model's files
    voices: list
    tests: list
    pairs: np.ndarray
    labels: np.ndarray

    def run(self, mode, policy=None):
        """The decisions at a false-accept rate of 1%, and which trials were learnt from."""
        if mode == Adaptation.NONE:
            voiceprints, heard = [x.voiceprint for x in self.voices], [x.observation for x in self.tests]
            return self.system.judge(self.system.measure(voiceprints, heard, self.pairs)), np.zeros(
                len(self.pairs), bool
            )
        vouched = self.labels if mode == Adaptation.SUPERVISED else None
        scores, learnt = run_adapting(
            self.system, self.voices, self.tests, self.pairs, vouched, policy=policy
        )
        return self.system.judge(scores), learnt

    def only(self, chosen):
        return replace(self, pairs=self.pairs[chosen], labels=self.labels[chosen])

    def with_tests(self, change):
        """Each test as `change(clip)` makes it; one that turns unusable stays as it was, and is counted."""
        changed = [heard_or_none(self.system, change(clip)) for clip in self.clips]
        if lost := changed.count(None):
            print(f"({lost} of {len(changed)} changed tests are unusable, and stay unchanged)")
        return replace(self, tests=[new or old for new, old in zip(changed, self.tests, strict=True)])


def load(system, folder, trials="trials.txt", wanted=lambda clip: True, heard=None):
    """The trials whose model's first file is `wanted`. `heard` carries files over from another list."""
    experiment, heard = (
        read_experiment(folder / "enroll.csv", folder / trials),
        {} if heard is None else heard,
    )
    chosen = np.array([wanted(clips[0]) for clips in experiment.enrolments])[experiment.pairs[:, 0]]
    pairs, labels = experiment.pairs[chosen], experiment.trials.labels[chosen]
    files = [clip for at in np.unique(pairs[:, 0]) for clip in experiment.enrolments[at]]
    for clip in files + [experiment.tests[at] for at in np.unique(pairs[:, 1])]:
        if clip not in heard:
            heard[clip] = heard_or_none(system, clip)
    usable = np.array([all(heard.get(clip) for clip in own) for own in experiment.enrolments])[pairs[:, 0]]
    usable &= np.array([bool(heard.get(clip)) for clip in experiment.tests])[pairs[:, 1]]
    if not usable.all():
        print(f"({np.count_nonzero(~usable)} trials of {trials} have an unusable file, and are left out)")
    (models, rows), (tests, columns) = (np.unique(side, return_inverse=True) for side in pairs[usable].T)
    enrolments = [[heard[clip] for clip in experiment.enrolments[at]] for at in models]
    clips, voices = [experiment.tests[at] for at in tests], [enrolled(system, x) for x in enrolments]
    pairs = np.column_stack([rows, columns])
    return Replay(system, clips, enrolments, voices, [heard[x] for x in clips], pairs, labels[usable])


def heard_or_none(system, audio):
    try:
        return system.extractor.observe_briefly(audio)
    except UnusableAudio:
        return None


def named(source):
    """The speaker, word and take of SPEAKER/WORD/TAKE.ext."""
    path = Path(source)
    return path.parts[-3], path.parts[-2], int(path.stem)


def every_nth_word(folder, step):
    words = sorted({path.name for path in folder.glob("*/*") if path.is_dir()})[::step]
    return lambda clip: named(clip.source)[1] in words


def aged(clip):
    """Simulated ageing: from take 4 to take 10, a speaker drifts evenly to 7% in speed and 9 dB in spectrum.

    Speed moves pitch, formants and tempo together. Each speaker has their own direction and curve.
    """
    speaker, _, take = named(clip.source)
    own, share = np.random.default_rng(zlib.crc32(speaker.encode())), (take - 3) / 7
    recording, speed = read_audio(clip), 1 + own.choice([-1, 1]) * AGEING_SPEED * share
    curve = own.standard_normal(4) @ np.cos(np.pi * np.outer(np.arange(1, 5), np.linspace(0, 1, 257) ** 0.5))
    gains = 10 ** (AGEING_DB * share * curve / np.abs(curve).max() / 20)
    samples = soxr.resample(recording.samples, recording.rate * speed, recording.rate)
    samples = convolve(samples, minimum_phase(gains))
    return replace(recording, samples=samples * np.float32(0.7 / np.abs(samples).max()))


def table(header, rows):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print(
            "| " + " | ".join(f"{x:.2f}" if isinstance(x, float) else str(x) for x in row) + " |", flush=True
        )
