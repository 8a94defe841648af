"""How often the checks for a second voice refuse a bad case, and how often an honest one.

    python -m tools.measure_enrolment_checks CORPUS... [--model PATH] [--cases 200]

Each CORPUS needs speakers with sexes, none of whom trained the model. Conversations are simulated: turns of
2.5 s cut from two people's recordings, at one level.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

from tools.conversations import RATE, Sessions
from tools.replay import table
from voxkernel.errors import MixedSpeakers, UnusableAudio
from voxkernel.system.model import load_model


class Cases:
    """Each method draws one case, and raises MixedSpeakers if it is refused."""

    def __init__(self, corpus, system):
        self.system, self.rng = system, np.random.default_rng(0)
        self.sessions = Sessions(corpus, self.rng)
        self.heard = cache(lambda utterance: system.extractor.observe_file(utterance.clip))

    def files(self, session, count):
        return [self.heard(session[at]) for at in self.rng.permutation(len(session))[:count]]

    def two_sessions(self):
        """Of one speaker; the halves of one, in a corpus with no others."""
        for _ in range(100):
            first = self.sessions.draw()
            if later := [x for x in self.sessions.all if x[0].speaker == first[0].speaker and x != first]:
                return first, later[self.rng.integers(len(later))]
        return first[::2], first[1::2] or first

    def strangers(self, same_sex=True):
        return (first := self.sessions.draw()), self.sessions.stranger(first, same_sex=same_sex)

    def enrol(self, first, second):
        self.system.policy.check_files(self.system, self.files(first, 2) + self.files(second, 1), None)

    def append(self, first, second):
        enrolled = self.system.enroll([file.observation for file in self.files(first, 3)])
        self.system.policy.check_files(self.system, self.files(second, 3), enrolled)

    def recording(self):
        self.system.extractor.observe_one_talker(self.rng.choice(self.sessions.draw()).clip)

    def monologue(self):
        self.system.extractor.observe_one_talker((self.sessions.excerpt(self.sessions.draw(), 60), RATE))

    def conversation(self, seconds, same_sex=True):
        talk = self.sessions.conversation(*self.strangers(same_sex), seconds)
        self.system.extractor.observe_one_talker((talk, RATE))


KINDS = {
    "honest: one recording": Cases.recording,
    "honest: up to a minute of one session, joined": Cases.monologue,
    "two talkers of one sex, 5 s": lambda cases: cases.conversation(5),
    "the same, 10 s": lambda cases: cases.conversation(10),
    "the same, 20 s": lambda cases: cases.conversation(20),
    "a woman and a man, 10 s": lambda cases: cases.conversation(10, same_sex=False),
    "honest: an enrolment with a file from another session": lambda cases: cases.enrol(*cases.two_sessions()),
    "one of its three files is a stranger's, of that sex": lambda cases: cases.enrol(*cases.strangers()),
    "honest: an append from another session": lambda cases: cases.append(*cases.two_sessions()),
    "an append of a stranger's three files, of that sex": lambda cases: cases.append(*cases.strangers()),
}


def refused(kind, cases, count):
    outcomes = []
    for _ in range(count):
        try:
            kind(cases)
            outcomes.append(False)
        except UnusableAudio as refusal:
            outcomes += [True] * isinstance(refusal, MixedSpeakers)
    return f"{np.mean(outcomes):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--cases", type=int, default=200, help="of each kind")
    given = parser.parse_args()
    columns = [Cases(corpus, load_model(given.model).system()) for corpus in given.corpora]
    rows = ([name, *(refused(kind, cases, given.cases) for cases in columns)] for name, kind in KINDS.items())
    table(["refused", *(corpus.name for corpus in given.corpora)], rows)


if __name__ == "__main__":
    main()
