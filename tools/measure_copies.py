"""Print how often a copy is known again, and how often a new recording is taken for one.

    python -m tools.measure_copies FOLDER...

Each FOLDER is a corpus. With a `word` column it stands for pass-phrases: a take is then compared with the
person's other takes of that word, and otherwise with all their other recordings. Every copy is simulated.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import numpy as np

from tools.simulate import stretch
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.copies import has_copy, probes_of
from voxkernel.frontend.fingerprint import Spectrogram
from voxkernel.frontend.speech import speech_pieces
from voxkernel.passphrase.takes import find_take
from voxkernel.training.augmentation.codecs import gsm, transcode
from voxkernel.training.augmentation.rooms import convolve, room_response
from voxkernel.training.split import grouped

RATE = 16_000


def off_speed(x, rng):
    return resample(x, round(RATE * (1 + rng.choice([-1, 1]) * rng.uniform(0.01, 0.06))), RATE)


def room(x, rng, rt60_s=0.4, direct_db=0):
    return convolve(np.pad(x, (0, RATE // 4)), room_response(RATE, rng, rt60_s=rt60_s, direct_db=direct_db))


def trimmed(x, rng):
    start = rng.integers(len(x) // 3 if len(x) > 2 * RATE else len(x) // 10)
    return x[start : start + max(len(x) // 2, 2 * RATE)]


COPIES = {
    "trimmed": trimmed,
    "MP3 at 16 kbit/s": lambda x, rng: transcode(x, RATE, "mp3", 16_000),
    "GSM call": lambda x, rng: resample(gsm(resample(x, RATE, 8000)), 8000, RATE),
    "1 to 6% off speed": off_speed,
    "3% off tempo": lambda x, rng: stretch(x, RATE, rng.choice([0.97, 1.03])),
    "room": room,
    "hall": lambda x, rng: room(x, rng, 1.2, -3),
    "off speed, room and MP3": lambda x, rng: transcode(room(off_speed(x, rng), rng), RATE, "mp3", 32_000),
}


def spectrogram(samples, phrase):
    audio = samples / (2 * np.abs(samples).max()), RATE
    try:
        speech = (
            find_take(audio, min_seconds=0.1) if phrase else next(iter(speech_pieces(audio, min_seconds=1)))
        )
    except UnusableAudio:
        return None
    return Spectrogram.of(speech)


def measure(folder, most):
    with (folder / "manifest.csv").open(newline="") as file:
        people = list(grouped(csv.DictReader(file), lambda row: (row["speaker"], row.get("word"))).values())
    rng, found, tried = np.random.default_rng(0), Counter(), Counter()
    for rows in (people[at] for at in rng.permutation(len(people))[:most]):
        phrase = "word" in rows[0]
        recordings = (read_audio(folder / row["path"]) for row in rows)
        sounds = [resample(each.samples, each.rate, RATE) for each in recordings]
        usable = [(x, heard) for x in sounds if (heard := spectrogram(x, phrase))]
        known = [heard.fingerprint() for _, heard in usable]
        trials = [
            ("new recordings", heard, known[:at] + known[at + 1 :]) for at, (_, heard) in enumerate(usable)
        ]
        for samples, _ in usable[:1]:
            trials += [
                (name, spectrogram(copy(samples, rng), phrase), known) for name, copy in COPIES.items()
            ]
        for name, heard, others in trials:
            if heard and others:
                tried[name] += 1
                found[name] += has_copy(probes_of(heard), others)
    return {name: f"{found[name]} of {count}" for name, count in tried.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--most", type=int, help="people, or their words, from each folder")
    given = parser.parse_args()
    columns = [measure(folder, given.most) for folder in given.folders]
    print(f"| taken for a copy | {' | '.join(x.name for x in given.folders)} |\n|---|{'---|' * len(columns)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
