"""Write the lists that the embedded model is made from.

    python -m tools.embedded_lists SPEECH CORPORA OUT

SPEECH holds `background` and `words-commands`; CORPORA holds the larger corpora's manifest.csv.
OUT/train.csv trains the network and its back end. OUT/dev.csv has other people, who only set thresholds.
"""

import csv
import hashlib
import sys
from pathlib import Path

# The share of each corpus that sets thresholds. AN4, one room and microphone, trains nothing.
HELD_OUT = {"an4": 1.0, "librispeech": 0.24, "speechocean762": 0.28, "common-voice": 0.07}
COLUMNS = ["path", "speaker", "session", "sex", "corpus"]


def rows(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        return [{**row, "path": (folder / row["path"]).resolve()} for row in csv.DictReader(file)]


def is_held_out(row):
    return hashlib.sha256(row["speaker"].encode()).digest()[0] / 256 < HELD_OUT.get(row["corpus"], 0)


def main(speech, corpora, out):
    background = [
        {**row, "corpus": "an4" if row["speaker"].startswith("an4") else "librispeech"}
        for row in rows(speech / "background")
    ]
    # These people set the pass-phrase thresholds, so the network must not know them.
    phrase_speakers = {f"sc-{row['speaker']}" for row in rows(speech / "words-commands")}
    everybody = [row for row in background + rows(corpora) if row["speaker"] not in phrase_speakers]
    out.mkdir(parents=True, exist_ok=True)
    for name, held_out in (("train.csv", False), ("dev.csv", True)):
        with (out / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(row for row in everybody if is_held_out(row) == held_out)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
