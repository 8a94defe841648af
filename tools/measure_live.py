"""Measure live sessions against whole files, and many calls at once.

    python -m tools.measure_live [--model MODEL] [--models N] FOLDER...
    python -m tools.measure_live --calls 50 FOLDER

A FOLDER holds enroll.csv and trials.txt. Trials are scored at a session's looks, without a store.
With --calls, so many telephone calls go to a server at once, each at the pace of speech.
"""

import argparse
import asyncio
import csv
import json
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from websockets.asyncio.client import connect

import voxkernel
from tools.own_server import KEY, serving
from voxkernel.audio.decode import WIDE_RATE, read_audio
from voxkernel.audio.resample import resample
from voxkernel.service.sessions import Session
from voxkernel.system import sequential
from voxkernel.training.split import grouped
from voxkernel.verifiers.protocol import Batch

RATES = 0.1, 0.01, 0.001
PACKET = 160  # samples: 20 ms at 8 kHz


class Looks:
    """Stands in for a session's attempt, and keeps what each look hears."""

    ends_at_pause = False

    def __init__(self, system, path):
        self.system, self.heard, self.speech_wanted = system, [], sequential.next_look(0)
        recording = read_audio(path)
        session = Session(self, self, watch=False)
        for _ in session.hear([resample(recording.samples, recording.rate, WIDE_RATE)]):
            pass
        self.whole = system.observe(recording)
        self.last = self.heard.pop() if self.speech_wanted is None else self.whole

    def look(self, speech):
        self.heard.append(self.system.extractor.verifier.observe(speech))
        seconds = speech.quality.seconds
        self.speech_wanted = sequential.next_look(seconds) if seconds < sequential.LAST_LOOK else None


def enrolments(folder):
    with (folder / "enroll.csv").open(newline="") as file:
        models = grouped(csv.DictReader(file), lambda row: row["model"])
    return {model: [folder / row["path"] for row in rows] for model, rows in models.items()}


def outcomes(system, voiceprints, looks, far):
    """For each voiceprint: whether the whole file passes, whether the session does, and after what speech."""
    pairs = np.column_stack([np.arange(len(voiceprints)), np.zeros(len(voiceprints), np.intp)])

    def judged(heard, share):
        return system.judge(system.measure(voiceprints, [heard], pairs), far=far, searched=1 / share)

    accepted, seconds = np.zeros(len(pairs), bool), np.zeros(len(pairs))
    for heard in looks.heard:
        rows, open_ = judged(heard, sequential.INTERIM_SHARE), seconds == 0
        hopeless = [sequential.is_hopeless(heard.quality.seconds, score) for score in rows.scores]
        accepted |= open_ & rows.accepted
        seconds[open_ & (rows.accepted | hopeless)] = heard.quality.seconds
    accepted |= (seconds == 0) & judged(looks.last, sequential.last_share(len(looks.heard))).accepted
    seconds[seconds == 0] = looks.last.quality.seconds
    return np.column_stack([judged(looks.whole, 1).accepted, accepted, seconds])


def measure(system, folder, most_tests):
    enrolled = {
        name: system.enroll([*map(system.observe, paths)]) for name, paths in enrolments(folder).items()
    }
    trials = grouped(map(str.split, (folder / "trials.txt").read_text().splitlines()), lambda trial: trial[1])
    results, targets = {far: [] for far in RATES}, []
    for path, own in list(trials.items())[:: -(-len(trials) // most_tests)]:
        try:
            looks = Looks(system, folder / path)
        except voxkernel.UnusableAudio:
            continue
        voiceprints = Batch(enrolled[model] for model, *_ in own)
        targets += [label == "target" for *_, label in own]
        for far, rows in results.items():
            rows += list(outcomes(system, voiceprints, looks, far))
    targets = np.array(targets)
    print(f"{folder.name}: {targets.sum()} owners' trials and {(~targets).sum()} strangers'")
    for far, rows in results.items():
        owners, strangers = np.array(rows)[targets], np.array(rows)[~targets]
        waited = np.median(owners[owners[:, 1] > 0, 2]) if owners[:, 1].any() else np.nan
        print(
            f"  far {far}: strangers {strangers[:, 0].mean():.2%} whole, {strangers[:, 1].mean():.2%} live; "
            f"owners {owners[:, 0].mean():.0%} whole, {owners[:, 1].mean():.0%} live, after {waited:.1f} s",
            flush=True,
        )


async def call(url, name, samples, delay):
    """The seconds by which each answer trailed its audio. The session watches to the end."""
    await asyncio.sleep(delay)
    async with connect(f"{url}/v1/speakers/{name}/session", proxy=None) as socket:
        options = {"key": KEY, "rate": 8000, "far": 0.2, "watch": True, "allow_repeats": True}
        await socket.send(json.dumps(options))
        assert json.loads(await socket.recv())["event"] == "ready"
        start = time.monotonic()

        async def speak():
            for at in range(0, len(samples), PACKET):
                await asyncio.sleep(start + (at + PACKET) / 8000 - time.monotonic())
                await socket.send(samples[at : at + PACKET].tobytes())
            await socket.send("end")

        speaking, lags = asyncio.create_task(speak()), []
        async for message in socket:
            lags.append(time.monotonic() - start - json.loads(message)["seconds"])
        if speaking.done() and not speaking.exception():
            lags.append(time.monotonic() - start - len(samples) / 8000)
        speaking.cancel()
        return lags, time.monotonic() - start


async def load(url, calls):
    answers = await asyncio.gather(*(call(url, *each, at / len(calls)) for at, each in enumerate(calls)))
    lags = [lag for own, _ in answers for lag in own]
    print(
        f"{len(calls)} calls, of {sum(seconds for _, seconds in answers):.0f} s in all: "
        f"answers trail the audio by {median(lags):.2f} s at the median, and {max(lags):.2f} s at most"
    )


def telephone(paths):
    joined = np.concatenate([resample((each := read_audio(path)).samples, each.rate, 8000) for path in paths])
    return np.int16(joined.clip(-1, 1) * 32767)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--tests", type=int, default=300)
    parser.add_argument("--calls", type=int)
    options = parser.parse_args()
    if not options.calls:
        for folder in options.folders:
            measure(voxkernel.load_model(options.model).system(), folder, options.tests)
        return
    people = list(enrolments(options.folders[0]).items())[: options.calls]
    calls = [(name, telephone(paths)) for name, paths in people]
    with TemporaryDirectory() as folder:
        with voxkernel.Service(store := Path(folder, "store.db"), options.model) as service:
            for name, samples in calls:
                service.enroll(name, (samples, 8000), force=True)
        with serving(store) as (server, port):
            before = sum(server.cpu_times()[:2])
            asyncio.run(load(f"ws://127.0.0.1:{port}", calls))
            print(f"The server took {sum(server.cpu_times()[:2]) - before:.0f} core-seconds.")


if __name__ == "__main__":
    main()
