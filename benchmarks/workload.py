"""The speech that stages are timed on."""

import os
from functools import cache
from pathlib import Path

import numpy as np

import voxkernel
from benchmarks.harness import Skip
from tools.voices import RATE
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import detect_speech

HERE = Path(__file__).resolve().parent
SECONDS = 600
PLP_48 = FrontEnd(kind="plp", rate=8000, cepstra=15, normalize="warp")


def folder():
    """BENCH_SPEECH, else the training corpus beside the checkout, else the synthetic examples."""
    corpus = HERE.parents[1] / "shared" / "speech" / "background"
    default = corpus if corpus.is_dir() else Path(voxkernel.__file__).parent / "examples"
    return Path(os.environ.get("BENCH_SPEECH", default))


@cache
def clips():
    """Ten minutes of 16 kHz samples in files drawn at random, played at other speeds if there are too few."""
    paths = sorted(path for path in folder().rglob("*") if path.suffix in {".flac", ".opus", ".wav"})
    if not paths:
        raise Skip(f"{folder()} has no .flac, .opus or .wav files")
    rng, found = np.random.default_rng(0), []
    order = rng.permutation(len(paths))
    while sum(map(len, found)) < SECONDS * RATE:
        recording = read_audio(paths[order[len(found) % len(paths)]])
        speed = 1 if len(found) < len(paths) else rng.uniform(0.85, 1.15)
        found.append(resample(recording.samples, round(recording.rate * speed), RATE))
    return found


@cache
def utterances():
    """Each clip's speech as warped PLP with deltas (T, 48)."""
    return [PLP_48(detect_speech(Recording(samples, RATE))) for samples in clips()]


def seconds(frames):
    return sum(map(len, frames)) / 100
