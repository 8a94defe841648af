"""Train the detector in frontend/music.py, and write it into the package.

    python -m tools.train_music_detector CORPUS

Speech is CORPUS, with and without music behind it. Music is synthesised here. Both go through the simulated
conditions that the speaker network is trained on.
"""

import sys
from contextlib import suppress

import numpy as np
from sklearn.neural_network import MLPClassifier

from voxkernel import archive
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.corpus.corpora import read_corpus
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.bands import band_powers
from voxkernel.frontend.music import DETECTOR, MusicDetector, lively_shares, measure_windows
from voxkernel.frontend.vad import find_activity
from voxkernel.training.augmentation import noises
from voxkernel.training.augmentation.conditions import Augmentation

RATE, SECONDS = 8000, 6
RECORDINGS, TUNES = 4000, 2000
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))
CONDITIONS = Augmentation(talkers=0, music=0, noise=0.25, interpolation=0, processing=0, compression=0.05)


def instrument(rng, hertz, beat):
    """One line of notes from `hertz`: plucked, bowed or blown, with rests, vibrato and perhaps glides."""
    length, time = SECONDS * RATE, np.arange(SECONDS * RATE, dtype=np.float32) / RATE
    starts = np.cumsum(np.append(0, rng.choice([1, 1, 1, 2, 2, 4], 80) * beat * rng.choice([0.5, 1, 1, 2])))
    note = np.searchsorted(starts, time, "right") - 1
    age, left = time - starts[note], starts.take(note + 1, mode="clip") - time
    steps = np.abs(np.cumsum(rng.integers(-3, 4, len(starts)))) % len(hertz)
    glide = np.hanning(3 + int(RATE * rng.choice([0, 0, 0, 0.03])))
    pitch = np.convolve(hertz[steps][note], glide / glide.sum(), "same")
    pitch *= 1 + rng.choice([0, 0, 0.005, 0.012, 0.02]) * np.sin(rng.uniform(28, 44) * time)
    phase = (2 * np.pi * np.cumsum(pitch) / RATE).astype(np.float32)
    gains = rng.uniform(0.4, 1, len(starts)) * (rng.random(len(starts)) > rng.choice([0, 0.1, 0.3]))
    shape = gains[note] * np.minimum(age / rng.choice([0.003, 0.02, 0.1]), 1)
    shape *= np.clip((left - rng.choice([0, 0, 0.04])) / 0.015, 0, 1)
    fading, tilt, dulling = np.exp(-rng.choice([0, 1, 4, 10]) * age), rng.uniform(0.3, 2), rng.uniform(0, 0.3)
    played = np.zeros(length, np.float32)
    for k in range(1, min(rng.integers(3, 16), int(RATE / 2 / pitch.max()) + 1)):
        played += rng.uniform(0.2, 1) * k**-tilt * np.sin(k * phase) * fading ** (1 + dulling * k)
    return noises.unit_power(played * shape.astype(np.float32))


def drums(rng, beat):
    time, played = np.arange(int(0.4 * RATE)) / RATE, np.zeros((SECONDS + 1) * RATE, np.float32)
    hiss = rng.standard_normal(len(time) + 1)
    kick = 4 * np.sin(rng.uniform(350, 900) * time + 15 * (1 - np.exp(-40 * time)))
    for sound in (kick, hiss[1:] + hiss[:-1], 0.4 * np.diff(hiss)):
        hit, pattern = sound * np.exp(-rng.uniform(10, 50) * time), rng.random(8) < rng.uniform(0.2, 0.7)
        for start in np.arange(0, SECONDS, beat)[np.resize(pattern, len(np.arange(0, SECONDS, beat)))]:
            played[int(start * RATE) :][: len(hit)] += hit
    return noises.unit_power(played[: SECONDS * RATE])


def tune(rng):
    if rng.random() < 0.15:
        return noises.music(SECONDS * RATE, RATE, rng, rng)
    beat, tonic = rng.uniform(0.11, 0.45), 65 * 2 ** rng.random()
    scale = tonic * 2 ** (np.array(SCALES[rng.integers(len(SCALES))]) / 12)
    lines = [instrument(rng, scale * 2 ** rng.integers(4), beat) for _ in range(rng.choice([1, 1, 2, 3, 5]))]
    lines += [drums(rng, beat) * rng.uniform(0.3, 2)] if rng.random() < 0.45 else []
    return noises.unit_power(sum(line * np.float32(rng.uniform(0.3, 1)) for line in lines))


def windows(samples, rng):
    """The measures where much of the sound stands out from its background."""
    if rng.random() < 0.75:
        samples, _ = CONDITIONS(samples, RATE, setup=int(rng.integers(2**31)), rng=rng)
    measures, lively = measure_windows(samples, RATE), find_activity(band_powers(samples, RATE)).mask
    return list(measures[lively_shares(lively, len(measures)) > 0.35]) if len(measures) else []


def main(corpus):
    rng, utterances, speech = np.random.default_rng(0), read_corpus(corpus), []
    tunes = [tune(rng) for _ in range(TUNES)]
    for at in rng.permutation(len(utterances))[:RECORDINGS]:
        with suppress(UnusableAudio):
            recording = read_audio(utterances[at].clip)
            samples = noises.unit_power(resample(recording.samples, recording.rate, RATE)[: SECONDS * RATE])
            behind = tunes[rng.integers(TUNES)][: len(samples)] * np.float32(10 ** -rng.uniform(0.15, 1))
            speech += windows(samples + behind if rng.random() < 0.25 else samples, rng)
    music = [window for samples in tunes for window in windows(samples, rng)]
    measures, labels = np.array(speech + music), np.arange(len(speech) + len(music)) >= len(speech)
    mean, deviation = measures.mean(axis=0), measures.std(axis=0)
    fitted = MLPClassifier((32,), alpha=0.3, early_stopping=True, random_state=0)
    fitted.fit((measures - mean) / deviation, labels)
    (first, last), (bias, offset) = fitted.coefs_, fitted.intercepts_
    layers = (first / deviation[:, None], bias - mean / deviation @ first), (last, offset)
    DETECTOR.write_bytes(archive.pack(MusicDetector(layers)))
    print(
        f"{len(speech)} windows of speech, {len(music)} of music; {fitted.best_validation_score_:.1%} right"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
