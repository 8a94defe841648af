"""Print how often challenges accept the owner, an answer to another challenge, and a stranger.

    python -m tools.measure_challenges FOLDER... [--tries 10]

Each FOLDER holds SPEAKER/WORD/TAKE files. A person enrols three takes of ten words. Answers are simulated:
later takes are joined, with pauses or with none, so they lack the slurring of connected speech.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tools.replay import table
from voxkernel import Service, UnusableAudio
from voxkernel.audio.decode import read_audio
from voxkernel.passphrase.takes import find_take

ENROLLED, WORDS = 3, 10


@cache
def trimmed(path):
    """The word with what lies around it, and the word alone."""
    recording = read_audio(path)
    try:
        spoken = np.flatnonzero(find_take(recording, min_seconds=0.1).mask) * recording.rate // 100
    except UnusableAudio:
        return recording.samples, recording.samples, recording.rate
    return recording.samples, recording.samples[spoken[0] : spoken[-1] + 1], recording.rate


def takes_of(folder):
    return sorted(folder.iterdir(), key=lambda path: int(path.stem))


def answer(speaker, words, rng, *, pauses):
    said = [trimmed(rng.choice(takes_of(speaker / word)[ENROLLED:])) for word in words]
    rate = said[0][2]
    return np.concatenate([np.pad(x[0], rate // 10) if pauses else x[1] for x in said]), rate


def measure(folder, service, tries, rng):
    speakers, outcomes = sorted(path for path in folder.iterdir() if path.is_dir()), defaultdict(list)
    for speaker in speakers:
        words = rng.permutation(sorted(path.name for path in speaker.iterdir()))[:WORDS].tolist()
        takes = {word: takes_of(speaker / word)[:ENROLLED] for word in words}
        try:
            service.enroll(speaker.name, prompts=takes)
            outcomes["(enrolments that need no --force)"].append(True)
        except UnusableAudio:
            outcomes["(enrolments that need no --force)"].append(False)
            service.enroll(speaker.name, prompts=takes, force=True)
        others = [each for each in speakers if each != speaker]

        def one_changed(asked, words=words):
            changed = list(asked)
            changed[rng.integers(len(asked))] = rng.choice(sorted({*words} - {*asked}))
            return changed

        kinds = {
            "the owner, with pauses": (speaker, list, True),
            "the owner, without": (speaker, list, False),
            "the owner, answering another challenge": (speaker, None, None),
            "the owner, with one word wrong": (speaker, one_changed, None),
            "the owner, with one word left out": (
                speaker,
                lambda x: np.delete(x, rng.integers(len(x))),
                None,
            ),
            "a stranger, with the right words": (None, list, None),
        }
        for turn in range(tries):
            for kind, (talker, said, pauses) in kinds.items():
                drawn = service.challenge(speaker.name)
                spoken = said(drawn.prompt) if said else rng.permutation(words)[: len(drawn.prompt)]
                audio = answer(
                    talker or rng.choice(others), spoken, rng, pauses=turn % 2 if pauses is None else pauses
                )
                try:
                    outcomes[kind].append(
                        bool(service.verify(speaker.name, audio, challenge=drawn.challenge))
                    )
                except UnusableAudio:
                    outcomes[kind].append(False)
                service.speakers.unlock(speaker.name)
    return {kind: f"{sum(each)} of {len(each)}" for kind, each in outcomes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tries", type=int, default=10, help="of each kind, for each person")
    given, columns = parser.parse_args(), []
    for folder in given.folders:
        with TemporaryDirectory() as scratch, Service(Path(scratch, "store.db")) as service:
            columns.append(measure(folder, service, given.tries, np.random.default_rng(0)))
    rows = [[kind, *(column[kind] for column in columns)] for kind in columns[0]]
    table(["accepted at --far 0.01", *(folder.name for folder in given.folders)], rows)


if __name__ == "__main__":
    main()
