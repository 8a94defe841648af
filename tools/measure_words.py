"""Measure the word recogniser: the figures in docs/words.md.

    python -m tools.measure_words SPEECH [--parts accuracy conditions ...]

SPEECH holds words-arabic/, words-digits/ and eval-mic/, each with a manifest.csv. Settings were chosen on
the digits and on every other Arabic speaker; the second figure in a line is for the others. Those for
noise and for splitting were adjusted on both halves.
"""

import argparse
import csv
from collections import defaultdict
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from tools import dysarthria, simulate
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import SeveralTakes
from voxkernel.frontend.endpoints import BANDS
from voxkernel.words.checking import check
from voxkernel.words.finding import find_word
from voxkernel.words.listener import Listener, Listening
from voxkernel.words.options import MIN_CONFIDENCE
from voxkernel.words.recognizer import Recognizer
from voxkernel.words.splitting import separate_takes
from voxkernel.words.vocabulary import Vocabulary

RATE = 16000
TAUGHT = 3  # the first takes; the rest, up to TAKES, are tested
TAKES = 15
SEVERITIES = (0.15, 0.3, 0.45, 0.6, 0.75)  # the speakers have them in turn
HOUR = 3600 * RATE


class Speaker:
    def __init__(self, seed, paths):
        self.seed = seed
        self.samples = {word: [load(path) for path in own[:TAKES]] for word, own in paths.items()}
        self.sounds = {word: [sound_of(take) for take in own] for word, own in self.samples.items()}
        self.words = list(paths)

    @cached_property
    def uneven(self):
        """Four simulated takes of each word, as samples."""
        rng = np.random.default_rng([1, self.seed])
        manner = dysarthria.Manner.draw(SEVERITIES[self.seed % len(SEVERITIES)], rng)
        return {
            word: [dysarthria.take(x, manner, rng) for x in own[:4]] for word, own in self.samples.items()
        }

    def rng(self):
        return np.random.default_rng(self.seed)

    def vocabulary(self, words=None, takes=TAUGHT):
        return vocabulary_of([(w, sound) for w in words or self.words for sound in self.sounds[w][:takes]])

    def tests(self, change=None):
        """(word, sound) for each tested take, or for every fourth one after `change(samples, rng)`."""
        if change is None:
            return [(word, sound) for word, own in self.sounds.items() for sound in own[TAUGHT:]]
        rng = self.rng()
        return [
            (w, sound_of(change(take, rng))) for w, own in self.samples.items() for take in own[TAUGHT::4]
        ]


def load(path):
    recording = read_audio(path)
    return resample(recording.samples, recording.rate, RATE)


def sound_of(samples):
    return find_word(Recording(samples, RATE), BANDS)


def vocabulary_of(examples):
    vocabulary = Vocabulary()
    for number, (word, sound) in enumerate(examples):
        vocabulary = vocabulary.with_take(word, str(number), str(number), sound)
    return vocabulary


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def speakers(folder):
    paths = defaultdict(lambda: defaultdict(list))
    for row in sorted(manifest(folder), key=lambda row: int(row["take"])):
        paths[row["speaker"]][row["word"]].append(folder / row["path"])
    return [Speaker(seed, paths[name]) for seed, name in enumerate(sorted(paths))]


@cache
def talk(folder):
    """An hour of read speech, as separate files."""
    rows, clips = manifest(folder), []
    for index in np.random.default_rng(0).permutation(len(rows)):
        if sum(map(len, clips)) < HOUR:
            clips.append(load(folder / rows[index]["path"]))
    return clips


def report(name, flags):
    """`flags` has a list for each speaker."""
    groups = [flags, flags[1::2]] if name.startswith("Arabic") else [flags]
    pooled = [list(chain(*group)) for group in groups]
    cells = [f"{100 * np.mean(one):6.2f}% ({sum(one)} of {len(one)})".ljust(24) for one in pooled]
    print(f"{name:68}", *cells, flush=True)


def mistakes(recognizer, tests):
    return [recognizer.rank(sound)[0].word != word for word, sound in tests]


def accuracy(arabic, digits, talk_folder):
    _errors(arabic, digits, [(3, "kernel"), (1, "kernel")])


def baselines(arabic, digits, talk_folder):
    _errors(arabic, digits, [(3, "dtw"), (3, "hmm")])


def _errors(arabic, digits, systems):
    for takes, method in systems:
        for name, people in ("digits", digits), ("Arabic", arabic):
            wrong = [mistakes(Recognizer(one.vocabulary(takes=takes), method), one.tests()) for one in people]
            report(f"{name}, {takes} take(s), {method}: errors", wrong)


def conditions(arabic, digits, talk_folder):
    changes = {f"{kind} noise at 10 dB": noisy(kind, talk_folder) for kind in simulate.NOISES}
    changes["irregular tempo"] = lambda samples, rng: simulate.irregular(samples, RATE, rng)
    changes["three times slower"] = lambda samples, rng: simulate.stretch(samples, RATE, 3)
    recognizers = [Recognizer(one.vocabulary()) for one in arabic]
    for name, change in changes.items():
        wrong = [mistakes(own, one.tests(change)) for own, one in zip(recognizers, arabic, strict=True)]
        report(f"Arabic, 3 takes, {name}: errors", wrong)


def noisy(kind, talk_folder):
    return lambda samples, rng: simulate.add_noise(samples, RATE, kind, 10, talk(talk_folder), rng)


def rejection(arabic, digits, talk_folder):
    cases = [("Arabic", arabic, words, takes, None) for words, takes in ((30, 3), (30, 1), (5, 3), (1, 3))]
    cases += [
        ("Arabic in pink noise", arabic, 30, 3, noisy("pink", talk_folder)),
        ("digits", digits, 7, 3, None),
    ]
    for name, people, words, takes, change in cases:
        missed, fired = [], []
        for one in people:
            known = one.rng().permutation(one.words)[:words].tolist()
            recognizer = Recognizer(one.vocabulary(known, takes))
            guesses = [
                (word, recognizer.rank(sound)[0]) for word, sound in one.tests(change)[:: 1 if change else 3]
            ]
            heard = [
                (word, best.word if best.confidence >= MIN_CONFIDENCE else None) for word, best in guesses
            ]
            missed.append([guess != word for word, guess in heard if word in known])
            fired.append([guess is not None for word, guess in heard if word not in known])
        report(f"{name}, {words} word(s), {takes} take(s): taught missed", missed)
        report(f"{name}, {words} word(s), {takes} take(s): untaught accepted", fired)


def answer(recognizer, sound):
    return recognizer.guess(sound, MIN_CONFIDENCE).word


def uneven(arabic, digits, talk_folder):
    """Vocabularies of 12 words (or 7 digits) with two takes each, and of all words with one."""
    for name, people, size in ("Arabic", arabic, 12), ("digits", digits, 7):
        rows = defaultdict(list)
        for one in people:
            sounds = {word: list(map(sound_of, own)) for word, own in one.uneven.items()}
            order, flags = one.rng().permutation(one.words).tolist(), defaultdict(list)
            for number, known in enumerate(
                order[at : at + size] for at in range(0, len(order) - size + 1, size)
            ):
                vocabulary = vocabulary_of([(word, sound) for word in known for sound in sounds[word][:2]])
                recognizer, tests = Recognizer(vocabulary), [(w, x) for w in known for x in sounds[w][2:]]
                flags["best guess right"] += [not wrong for wrong in mistakes(recognizer, tests)]
                flags["answer right"] += [answer(recognizer, sound) == word for word, sound in tests]
                others = [sounds[word][3] for word in order if word not in known]
                flags["untaught accepted"] += [answer(recognizer, sound) is not None for sound in others]
                if number == 0:
                    result = check(vocabulary)
                    flags["check expects"] = list(
                        np.arange(result.tested) < round(result.accepted * result.tested)
                    )
            recognizer = Recognizer(vocabulary_of([(word, own[0]) for word, own in sounds.items()]))
            tests = [(word, sound) for word, own in sounds.items() for sound in own[1:]]
            flags["all words, one take: best guess right"] = [not x for x in mistakes(recognizer, tests)]
            for what, own in flags.items():
                rows[what].append(own)
        for what, flags in rows.items():
            report(f"{name}, uneven: {what}", flags)


def padding(arabic, digits, talk_folder):
    """0.6 s of a quiet deeper than the recording's own, around the tests alone or around the takes too."""
    for both in False, True:
        right = []
        for one in arabic:
            rng, words = one.rng(), one.words[:15]

            def padded(samples, rng=rng):
                quiet = 1e-4 * rng.standard_normal(len(samples) + 19200, np.float32)
                return sound_of(np.pad(samples, 9600) + quiet)

            takes = [(w, (padded if both else sound_of)(x)) for w in words for x in one.samples[w][:TAUGHT]]
            recognizer = Recognizer(vocabulary_of(takes))
            right.append(
                [answer(recognizer, padded(x)) == w for w in words for x in one.samples[w][TAUGHT:6]]
            )
        report(f"Arabic, padded {'takes and ' * both}tests: answer right", right)
        print(f"    the worst speaker: {min(map(np.mean, right)):.0%}")


def phrases(arabic, digits, talk_folder):
    """Phrases are words joined end to end. Four are taught; a like phrase has one other word."""
    for length in 2, 3:
        right, fired = [], []
        for one in arabic:
            rng = one.rng()
            words = rng.permutation(one.words).tolist()
            taught = [words[at : at + length] for at in range(0, 4 * length, length)]
            like = [[*x[:at], words.pop(), *x[at + 1 :]] for x in taught for at in range(length)]

            def said(phrase, take, one=one):
                return sound_of(np.concatenate([one.samples[word][take] for word in phrase]))

            recognizer = Recognizer(
                vocabulary_of([(x[0], said(x, n)) for x in taught for n in range(TAUGHT)])
            )
            right.append([answer(recognizer, said(x, n)) == x[0] for x in taught for n in (3, 4)])
            fired.append([answer(recognizer, said(x, 3)) is not None for x in like])
        report(f"Arabic, phrases of {length} words: answer right", right)
        report(f"Arabic, phrases of {length} words: like phrases accepted", fired)


def splitting(arabic, digits, talk_folder):
    def parts(samples):
        try:
            return len(separate_takes(sound_of(samples), "audio"))
        except SeveralTakes:
            return 0

    for name, takes_of in ("typical", lambda one: one.samples), ("uneven", lambda one: one.uneven):
        own = [list(takes_of(one).values())[::4] for one in arabic]
        files = {
            "one take": [[takes[0] for takes in each] for each in own],
            "three takes": [[np.concatenate(takes[:3]) for takes in each] for each in own],
        }
        for what, samples in files.items():
            counts = np.bincount([parts(x) for each in samples for x in each], minlength=4).tolist()
            print(f"Arabic, {name}, {what} in a file: refused, then found to be 1, 2, ... takes: {counts}")


def voices(arabic, digits, talk_folder):
    """Each speaker is enrolled from a take of every word. The next two speakers then say their words."""
    from tempfile import TemporaryDirectory

    from voxkernel import Service
    from voxkernel.service.own_voice import OwnVoice

    rows = defaultdict(list)
    with TemporaryDirectory() as folder, Service(Path(folder) / "store.db") as service:
        for at, one in enumerate(arabic):
            service.enroll(
                str(at), (np.concatenate([own[0] for own in one.samples.values()]), RATE), force=True
            )
            words, company = one.words[:15], [arabic[(at + step) % len(arabic)] for step in (1, 2)]
            recognizer, is_own = Recognizer(one.vocabulary(words)), OwnVoice(service.store, str(at))
            for who, people in ("the user", [one]), ("others", company):
                takes = [
                    (other.sounds[w][TAUGHT], other.samples[w][TAUGHT]) for other in people for w in words
                ]
                obeyed = [answer(recognizer, sound) is not None for sound, _ in takes]
                rows[f"{who} obeyed"].append(obeyed)
                rows[f"{who} obeyed, by voice"].append(
                    [x and is_own(y) for x, (_, y) in zip(obeyed, takes, strict=True)]
                )
    for what, flags in rows.items():
        report(f"Arabic: {what}", flags)


def commands(recognizer, blocks, listening):
    listener = Listener(lambda: recognizer, listening)
    heard = [*(each for block in blocks for each in listener.feed(block)), *listener.finish()]
    return [each.command for each in heard if each.command]


def slow_stream(one):
    """Each word once, 1.5 to 3 times slower with a pause inside, 1.5 to 3 s apart; and where each lies."""
    rng, blocks, spans = one.rng(), [], []
    for word in rng.permutation(one.words).tolist():
        take = one.samples[word][rng.integers(TAUGHT, len(one.samples[word]))]
        halves = np.array_split(simulate.stretch(take, RATE, rng.uniform(1.5, 3)), 2)
        inside, after = (simulate.room_tone(take, RATE, rng.uniform(*s), rng) for s in ((0, 0.4), (1.5, 3)))
        start = sum(map(len, blocks)) / RATE
        blocks += [halves[0], inside, halves[1], after]
        spans.append((word, start, sum(map(len, blocks)) / RATE))
    return blocks, spans


def listening(arabic, digits, talk_folder):
    rng = np.random.default_rng(0)
    hour = [np.r_[c, simulate.room_tone(c, RATE, rng.uniform(0, 2), rng)] for c in talk(talk_folder)]
    for name, people in ("Arabic", arabic), ("digits", digits):
        found, fired, guarded = [], [], []
        for one in people:
            recognizer, (blocks, spans) = Recognizer(one.vocabulary()), slow_stream(one)
            heard = list(commands(recognizer, blocks, Listening()))
            found.append([[c.word for c in heard if start <= c.end < end] == [w] for w, start, end in spans])
        for one in people[::5]:
            recognizer = Recognizer(one.vocabulary())
            false = list(commands(recognizer, hour, Listening()))
            guard = Listening(guard=false[0].word) if false else None  # the worst choice; else none can fire
            fired.append(len(false))
            guarded.append(len(list(commands(recognizer, hour, guard))) if guard else 0)
        report(f"{name}, slow stream: found", found)
        print(f"{name}, an hour of talk: firings for every fifth speaker {fired}, and with a guard {guarded}")


def checking(arabic, digits, talk_folder):
    expected, flagged, caught, warned, counts = [], [], [], [], []
    for one in arabic[1::3]:
        vocabulary = one.vocabulary()
        result, recognizer = check(vocabulary), Recognizer(vocabulary)
        expected.append(1 - result.accuracy)
        suspects = {suspect.file for suspect in result.suspects}
        flagged.append([take.file in suspects for take in vocabulary.takes])
        pairs = [set(pair.words) for pair in result.confusable]
        guesses = [(word, recognizer.rank(sound)[0].word) for word, sound in one.tests()]
        warned.append([{word, guess} in pairs for word, guess in guesses if word != guess])
        counts.append(len(pairs))
        examples = [(take.word, take.sound) for take in vocabulary.takes]
        words = one.rng().permutation(len(one.words))
        for word, other in zip(words[:3], words[3:], strict=False):
            examples[TAUGHT * word] = one.words[word], one.sounds[one.words[other]][TAUGHT]
        suspects = {int(suspect.file) for suspect in check(vocabulary_of(examples)).suspects}
        caught.append([TAUGHT * word in suspects for word in words[:3]])
    print(f"Arabic, check: expects {100 * np.mean(expected):.2f}% errors; confusable pairs {counts}")
    report("Arabic, check: later errors that were between words called confusable", warned)
    report("Arabic, check: takes as recorded that are called suspect", flagged)
    report("Arabic, check: planted takes of another word that are", caught)


def main():
    typical = accuracy, baselines, conditions, rejection, padding, phrases
    parts = {part.__name__: part for part in (*typical, uneven, splitting, voices, listening, checking)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    arabic = speakers(arguments.speech / "words-arabic")
    digits = speakers(arguments.speech / "words-digits")
    for name in arguments.parts:
        parts[name](arabic, digits, arguments.speech / "eval-mic")


if __name__ == "__main__":
    main()
