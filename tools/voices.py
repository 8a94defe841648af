"""Any amount of one voice, and any number of words, made from the bundled synthetic clips."""

import io
from itertools import product

import numpy as np
import soundfile

from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.service.demo import EXAMPLES

RATE = 16_000
VOICES = ("john", "ljspeech", "cori")
WORDS = ("coffee", "music", "water", "window")
PROMPTS = (*WORDS, "eeffoc", "retaw")  # the last two are said backwards


def clip(name, speed=1.0):
    return resample(read_audio(EXAMPLES / f"{name}.opus").samples, round(RATE * speed), RATE)


def speech(voice, seconds, first=1, speed=1.0):
    """The voice's five clips in turn from number `first`, a little faster each time round."""
    pieces = []
    while sum(map(len, pieces)) < seconds * RATE:
        pieces.append(clip(f"{voice}-{(first + len(pieces) - 1) % 5 + 1}", speed + len(pieces) // 5 / 100))
    return np.concatenate(pieces)[: int(seconds * RATE)]


def prompts(voice, words, take, pause=0.0):
    """Some of PROMPTS in a row, with `pause` seconds on both sides of each."""
    steps = [1 if each in WORDS else -1 for each in words]
    said = (
        clip(f"words/{voice}/{each[::step]}/{take}")[::step] for each, step in zip(words, steps, strict=True)
    )
    return np.concatenate([np.pad(each, int(pause * RATE)) for each in said])


def word(number, take):
    """A word is one of the recorded ones, in one of the voices, at one of four speeds."""
    speed, voice, name = list(product((1.0, 0.85, 1.15, 0.7), VOICES, WORDS))[number]
    return clip(f"words/{voice}/{name}/{take}", speed)


def wav(samples):
    """The bytes of a 16 kHz, 16-bit WAV file."""
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), RATE, format="WAV")
    return file.getvalue()


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav(samples))
    return path
