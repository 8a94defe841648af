"""Train the network of words/phonetics.py.

    python -m tools.train_phonetics WORK MANIFEST...

From a distorted spectrogram it learns to pick out what the third layer of whisper-tiny's encoder made of
the same frame, undistorted. The folder WORK keeps those targets. A MANIFEST has the columns path and speaker.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.signal import lfilter
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from tools.whisper import Encoder
from voxkernel.archive import pack
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.endpoints import BANDS, find_sound, loud_level
from voxkernel.words.phonetics import EMBEDDED, Convolution, Phonetics, centred

RATE = 16000
SECONDS = 6  # of a stretch; longer ones cost the teacher more
STRETCHES = 1300
WIDTH, DIMENSIONS, DILATIONS = 160, 64, (1, 1, 2, 3)
CROPS = 24
NARROW_BANDS = 29


def stretches(manifests, rng):
    """One speaker's speech with its long pauses cut short. Every speaker has one turn before any has two."""
    paths = defaultdict(list)
    for manifest in manifests:
        with manifest.open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                paths[row["speaker"]].append(manifest.parent / row["path"])
    while True:
        for speaker in rng.permutation(sorted(paths)):
            parts = []
            for path in rng.permutation(paths[speaker]):
                if sum(map(len, parts)) < SECONDS * RATE:
                    parts += _speech(path)
            if sum(map(len, parts)) >= SECONDS * RATE:
                yield np.concatenate(parts)[: SECONDS * RATE]


def _speech(path):
    try:
        recording = read_audio(path)
    except UnusableAudio:
        return []
    samples = resample(recording.samples, recording.rate, RATE)
    blocks = samples[: len(samples) // 320 * 320].reshape(-1, 320)
    levels = blocks.std(axis=1)
    kept = np.convolve(levels > levels.max() / 16, np.ones(11))[5:-5] > 0
    return [blocks[kept].ravel() * (0.1 / max(levels.max(), 1e-6))]


def lessons(manifests, rng):
    """The band powers (T, B) of every sounding frame, and the teacher's whitened vector for each (T, D)."""
    teacher, powers, rows, taught = Encoder("openai/whisper-tiny", 3), [], [], []
    for number, samples in zip(range(STRETCHES), stretches(manifests, rng), strict=False):
        found, vectors = find_sound(Recording(samples, RATE)), teacher(samples)
        power = np.maximum(found.power - found.noise, 0) / loud_level(found.power, found.noise)
        powers.append(power[found.mask])
        rows.append(number * len(vectors) + (np.flatnonzero(found.mask) + 1) // 2)
        taught.append(vectors.half())
    vectors = torch.stack(taught).float()
    vectors -= vectors.mean(0)  # what only the position explains
    vectors -= vectors.mean(1, keepdim=True)  # and what only the voice and the room do
    vectors = vectors.flatten(0, 1)
    variances, axes = torch.linalg.eigh(vectors[::5].T.cov())
    targets = functional.normalize(vectors @ (axes * variances**-0.25)[:, -DIMENSIONS:]).numpy()
    return np.concatenate(powers), targets[np.concatenate(rows)]


def batch(powers, targets, rng):
    """Crops at uneven tempos, with wandering formants, in rooms and noise; and their targets."""
    frames, bands = int(rng.integers(40, 110)), BANDS.filters

    def curve(length, knots):
        at = np.linspace(0, knots - 1, length)
        return rng.standard_normal((CROPS, knots)) @ np.maximum(1 - abs(at - np.arange(knots)[:, None]), 0)

    def each(low, high):
        return rng.uniform(low, high, (CROPS, 1, 1))

    steps = np.exp(each(-0.8, 0.5)[:, 0] + 0.4 * curve(frames, 6)).clip(0.2, 3)
    rows = (rng.integers(len(powers) - 3 * frames - 1, size=(CROPS, 1)) + steps.cumsum(1)).astype(int)
    shift = each(-1.2, 1.2) + each(0, 1) * curve(frames, 8)[:, :, None] * curve(bands, 3)[:, None]
    at = (np.arange(bands) + shift).clip(0, bands - 1.001)
    below, share = at.astype(int), (at % 1).astype(np.float32)
    power = powers[rows[:, :, None], below] * (1 - share) + powers[rows[:, :, None], below + 1] * share
    gains = curve(bands, 7)[:, None] + curve(frames, 7)[:, :, None] * (0.7 + 0.5 * curve(bands, 3)[:, None])
    power *= np.exp(each(0, 1.3) * gains).astype(np.float32)
    decay = rng.uniform(0.6, 0.88)
    power += 10 ** each(-3, -0.3) * lfilter([0, 1 - decay], [1, -decay], power, axis=1)
    power[rng.random(CROPS) < 0.15, :, NARROW_BANDS:] = 0
    power /= np.sort(power.mean(axis=2))[:, -10:].mean(axis=1)[:, None, None] + 1e-10
    floor = 10 ** each(-4.5, -2.2)
    noise = floor * np.exp(curve(bands, 5)[:, None] + each(-2, 1.5))
    noisy = power + noise * (np.exp(0.5 * rng.standard_normal(power.shape, np.float32)) - 1.7)
    levels = np.log10(np.maximum(noisy, 0) + floor)
    return torch.from_numpy(centred(levels)).transpose(1, 2), torch.from_numpy(targets[rows[:, ::2]])


class Student(nn.Module):
    def __init__(self):
        super().__init__()
        shapes = [(BANDS.filters, WIDTH, 5, 2, 2), *((WIDTH, WIDTH, 3, 1, step, step) for step in DILATIONS)]
        self.blocks = nn.ModuleList(nn.Sequential(nn.Conv1d(*x), nn.BatchNorm1d(WIDTH)) for x in shapes)
        self.last = nn.Conv1d(WIDTH, DIMENSIONS, 1)

    def forward(self, levels):
        hidden = self.blocks[0](levels).relu()
        for block in self.blocks[1:]:
            hidden = hidden + block(hidden).relu()
        return functional.normalize(self.last(hidden)).transpose(1, 2)

    def frozen(self):
        layers = [*(fuse_conv_bn_eval(*block.eval()) for block in self.blocks), self.last]
        first, *residual, last = (
            Convolution(
                x.weight.detach().permute(2, 1, 0).numpy(), x.bias.detach().numpy(), *x.dilation, *x.stride
            )
            for x in layers
        )
        return Phonetics(first, tuple(residual), last)


def train(powers, targets, steps, rng):
    torch.manual_seed(0)
    student = Student()
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps, pct_start=0.05)
    for step in range(steps):
        levels, wanted = batch(powers, targets, rng)
        heard = student(levels)
        cosine = (heard * wanted).sum(2).mean()
        likeness = heard[:, ::3].flatten(0, 1) @ wanted[:, ::3].flatten(0, 1).T
        loss = functional.cross_entropy(12 * likeness, torch.arange(len(likeness))) - 4 * cosine
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: cosine {cosine.item():.3f}", flush=True)
    return student.frozen()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--steps", type=int, default=4500)
    parser.add_argument("-o", "--output", type=Path, default=EMBEDDED)
    arguments = parser.parse_args()
    kept = arguments.work / "lessons.npz"
    if not kept.exists():
        np.savez(kept, *lessons(arguments.manifests, np.random.default_rng(0)))
    network = train(*np.load(kept).values(), arguments.steps, np.random.default_rng(1))
    arguments.output.write_bytes(pack(network))


if __name__ == "__main__":
    main()
