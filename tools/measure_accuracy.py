"""Print a model's errors by condition and length, as the tables of docs/accuracy.md.

python tools/measure_accuracy.py SPEECH [MODEL]

SPEECH holds eval-mic/ and eval-phone/, which have the same speech and the same trials.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from simulate import NOISES, add_noise

from voxkernel.arrays import Doubles, Mask, Scores
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.corpus.corpora import read_corpus
from voxkernel.corpus.enrolments import read_experiment
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.augment import augment
from voxkernel.recipes.model import load_model
from voxkernel.recipes.workers import workers
from voxkernel.scoring.metrics import cllr, eer, min_cllr, min_dcf
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.system import System

NOISE_SNR_DB = 10
ROOM = 777
HEADINGS = (
    "trials | files | test | EER | minDCF | FA at 1% | FR at 1% (expected) | FA at 0.1% | FR at 0.1% | "
    "Cllr (min)"
)


@dataclass(frozen=True)
class Side:
    folder: str
    noise: str | None = None


MIC, PHONE = Side("eval-mic"), Side("eval-phone")
SHAPES = [(3, None), (1, None), (5, None), (3, 3.0), (3, 1.6)]  # enrolment files, and the test's seconds
CONDITIONS = [
    ("microphone", MIC, MIC, SHAPES),
    ("telephone", PHONE, PHONE, SHAPES),
    ("microphone, then telephone", MIC, PHONE, SHAPES),
    ("telephone, then microphone", PHONE, MIC, SHAPES[::4]),
    *((f"{noise} noise on both sides", *[Side("eval-mic", noise)] * 2, SHAPES[:1]) for noise in NOISES),
    ("everybody in one quiet room", *[Side("eval-mic", "room")] * 2, SHAPES[:1]),
]


class Bench:
    def __init__(self, speech: Path, system: System) -> None:
        self.speech, self.system = speech, system
        experiment = read_experiment(speech / "eval-mic/enroll.csv", speech / "eval-mic/trials.txt")
        self.pairs, self.labels = experiment.pairs, experiment.trials.labels
        self.corpus = read_corpus(speech / "eval-mic")
        place = {Path(one.clip.source).resolve(): index for index, one in enumerate(self.corpus)}
        self.tests = [place[Path(clip.source).resolve()] for clip in experiment.tests]
        listed = [[place[Path(clip.source).resolve()] for clip in own] for own in experiment.enrolments]
        self.enrolments = [list(dict.fromkeys([*own, *self._session_of(own[0])])) for own in listed]
        self.talk = [read_audio(one.clip).samples for one in read_corpus(speech / "background")[::100]]
        self.observe = cache(self._observe)
        self.recordings = cache(lambda folder: read_corpus(speech / folder))

    def measure(
        self, enrolled: Side, tested: Side, files: int, seconds: float | None
    ) -> tuple[Scores, Doubles, Mask]:
        """Raw scores, measures and labels of the trials whose audio is not refused."""
        with workers() as pool:
            tests = list(pool(partial(self.observe, tested, seconds), self.tests))
            voiceprints = list(
                pool(partial(self._enroll, enrolled), (own[:files] for own in self.enrolments))
            )
        kept = [np.array([item is not None for item in items]) for items in (voiceprints, tests)]
        usable = kept[0][self.pairs[:, 0]] & kept[1][self.pairs[:, 1]]
        pairs = np.column_stack([(kept[side].cumsum() - 1)[self.pairs[usable, side]] for side in (0, 1)])
        fused = self.system.extractor.verifier
        raw, measures = fused.measure(list(filter(None, voiceprints)), list(filter(None, tests)), pairs)
        return raw, measures, self.labels[usable]

    def _session_of(self, index: int) -> list[int]:
        return [at for at, one in enumerate(self.corpus) if one.session == self.corpus[index].session]

    def _enroll(self, side: Side, own: list[int]) -> object:
        observations = list(filter(None, (self.observe(side, None, index) for index in own)))
        return self.system.enroll(observations) if observations else None

    def _observe(self, side: Side, seconds: float | None, index: int) -> Observation | None:
        recording = read_audio(self.recordings(side.folder)[index].clip)
        try:
            return self.system.observe(self._altered(recording, side.noise, seconds, index))
        except UnusableAudio:
            return None

    def _altered(
        self, recording: Recording, noise: str | None, seconds: float | None, seed: int
    ) -> Recording:
        samples, rate = recording.samples, recording.rate
        if noise == "room":  # with one microphone, in one place
            samples = augment(recording, "room", setup=ROOM, rng=np.random.default_rng(seed)).samples
        elif noise:  # one seed for the machine, so that everybody is in the room with the same one
            samples = np.roll(samples, seed * 997)
            rng = np.random.default_rng(0 if noise == "machine" else seed)
            samples = np.roll(add_noise(samples, rate, noise, NOISE_SNR_DB, self.talk, rng), -seed * 997)
        if seconds:
            samples = samples[rate : rate + int(seconds * rate)]
        return replace(recording, samples=samples)


def figures(system: System, raw: Scores, measures: Doubles, labels: Mask) -> Iterator[str]:
    usual, strict = (system.judge(raw, measures, far=far) for far in (0.01, 0.001))
    yield f"{eer(usual.scores, labels):.1%}"
    yield f"{min_dcf(usual.scores, labels):.3f}"
    yield f"{usual.accepted[~labels].mean():.2%}"
    yield f"{1 - usual.accepted[labels].mean():.0%} ({usual.expected_frr[labels].mean():.0%})"
    yield f"{strict.accepted[~labels].mean():.2%}"
    yield f"{1 - strict.accepted[labels].mean():.0%}"
    yield f"{cllr(usual.scores, labels):.2f} ({min_cllr(usual.scores, labels):.2f})"


def main() -> None:
    system = load_model(*sys.argv[2:]).system()
    bench = Bench(Path(sys.argv[1]), system)
    print(f"| {HEADINGS} |\n|{'---|' * (HEADINGS.count('|') + 1)}")
    for name, enrolled, tested, shapes in CONDITIONS:
        for files, seconds in shapes:
            cells = figures(system, *bench.measure(enrolled, tested, files, seconds))
            print(
                "|",
                " | ".join([name, str(files), f"{seconds:g} s" if seconds else "whole", *cells]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
