"""How often the enrolment checks catch a bad enrolment, and how often they refuse an honest one.

    python -m tools.measure_enrolment_checks CORPUS [--model PATH] [--cases 200]

CORPUS needs speakers with sessions and sexes, none of whom trained the model. Conversations are
simulated: turns cut from two people's recordings, at one level. Each keeps its own microphone,
which makes them easier to tell apart than two people in one room.
"""

import argparse
from collections import defaultdict
from functools import cache

import numpy as np

from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.corpus.corpora import read_corpus
from voxkernel.errors import MixedSpeakers, RepeatedAudio, UnusableAudio
from voxkernel.system.model import load_model
from voxkernel.system.policy import check_one_talker, check_repeats
from voxkernel.training.augmentation.codecs import gsm

RATE = 16_000
TURN_SECONDS = (2, 6)


class Cases:
    """Each method draws one enrolment, and returns the check's warnings or raises its refusal."""

    def __init__(self, utterances, system):
        self.system, self.rng = system, np.random.default_rng(0)
        self.utterances = utterances
        self.by_speaker = defaultdict(list)
        for utterance in utterances:
            self.by_speaker[utterance.speaker].append(utterance)
        self.listened = cache(lambda utterance: system.extractor.observe_file(utterance.clip, stretches=True))

    def draw(self, utterances, count=1):
        return [utterances[at] for at in self.rng.permutation(len(utterances))[:count]]

    def own(self, first, count, *, same_session):
        others = [each for each in self.by_speaker[first.speaker] if each != first]
        return self.draw([each for each in others if (each.session == first.session) == same_session], count)

    def owner(self, count):
        """`count` files of one session, or as many as it has."""
        [first] = self.draw(self.utterances)
        return [first, *self.own(first, count - 1, same_session=True)]

    def stranger(self, to, *, same_sex):
        others = [each for each in self.utterances if each.speaker != to.speaker]
        return self.draw([each for each in others if (each.clip.sex == to.clip.sex) == same_sex])[0]

    def check_files(self, utterances):
        return self.system.policy.check_files(self.system, [self.listened(each) for each in utterances], None)

    def one_day(self):
        return self.check_files(self.owner(3))

    def two_days(self):
        while not (later := self.own((files := self.owner(2))[0], 1, same_session=False)):
            pass
        return self.check_files(files + later)

    def strangers_file(self, same_sex):
        files = self.owner(2)
        return self.check_files([*files, self.stranger(files[0], same_sex=same_sex)])

    def one_recording(self):
        return check_one_talker(self.system, self.listened(self.owner(1)[0]))

    def talk(self, sides):
        turns = [turns_of(side, self.rng) for side in sides]
        samples = np.concatenate([turn for exchange in zip(*turns, strict=False) for turn in exchange])
        return check_one_talker(
            self.system, self.system.extractor.observe_file((samples, RATE), stretches=True)
        )

    def monologue(self):
        return self.talk([self.owner(6)])

    def conversation(self, same_sex):
        owner = self.owner(2)
        stranger = self.stranger(owner[0], same_sex=same_sex)
        return self.talk([owner, [stranger, *self.own(stranger, 1, same_session=True)]])

    def different_recordings(self):
        check_repeats([self.listened(each) for each in self.owner(5)])

    def copy(self):
        [original] = self.owner(1)
        trimmed = samples_of(original)[self.rng.integers(RATE) :] * np.float32(0.3)
        copy = gsm(resample(trimmed, RATE, 8000))
        check_repeats([self.listened(original), self.system.extractor.observe_file((copy, 8000))])


def samples_of(utterance):
    recording = read_audio(utterance.clip)
    samples = resample(recording.samples, recording.rate, RATE)
    return samples * np.float32(0.03 / samples.std())


def turns_of(utterances, rng):
    samples = np.concatenate([samples_of(utterance) for utterance in utterances])
    ends = (rng.uniform(*TURN_SECONDS, size=len(samples) // RATE) * RATE).astype(int).cumsum()
    return np.split(samples, ends[ends < len(samples)])


def count_outcomes(case, count):
    refused = warned = tried = 0
    for _ in range(count):
        try:
            warned += bool(case())
        except MixedSpeakers, RepeatedAudio:
            refused += 1
        except UnusableAudio:
            continue
        tried += 1
    return refused, warned, tried


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    parser.add_argument("--cases", type=int, default=200, help="enrolments of each kind")
    arguments = parser.parse_args()
    cases = Cases(read_corpus(arguments.corpus), load_model(arguments.model).system())
    kinds = {
        "honest: three files of one session": cases.one_day,
        "honest: two files, and one of another session": cases.two_days,
        "bad: two files, and a stranger's of the same sex": lambda: cases.strangers_file(True),
        "bad: two files, and a stranger's of the other sex": lambda: cases.strangers_file(False),
        "honest: one talker, in one recording": cases.one_recording,
        "honest: one talker, up to six recordings joined": cases.monologue,
        "bad: two talkers of the same sex in one file": lambda: cases.conversation(True),
        "bad: a woman and a man in one file": lambda: cases.conversation(False),
        "honest: five different recordings": cases.different_recordings,
        "bad: a recording and its trimmed, coded 8 kHz copy": cases.copy,
    }
    print("| enrolment | cases | refused | warned |\n|---|---|---|---|")
    for kind, case in kinds.items():
        refused, warned, tried = count_outcomes(case, arguments.cases)
        print(f"| {kind} | {tried} | {refused} | {warned} |", flush=True)


if __name__ == "__main__":
    main()
