"""Print the Wiener filter's gain in SNR and the echo canceller's reduction, on simulated mixtures.

python -m tools.measure_cleanup FOLDER_OF_CLEAN_SPEECH
"""

import argparse
from pathlib import Path

import numpy as np

from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.frontend.echo import cancel_echo
from voxkernel.frontend.speech import detect_speech
from voxkernel.frontend.wiener import wiener_filter

RATE = 8000
FILES = 40
ECHO_DB = -10  # against the other side
LINE_NOISE_DB = -50  # against this side's speech


def ratio_db(signal, error):
    return 10 * np.log10(np.sum(np.square(signal)) / np.sum(np.square(error)))


def noise(length, slope, rng):
    """Of unit power, whose power spectrum falls as f ** -slope from 50 Hz."""
    hertz = np.maximum(np.fft.rfftfreq(length, 1 / RATE), 50)
    samples = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * hertz ** (-slope / 2), length)
    return samples / samples.std()


def wiener_gain(clean, snr_db, slope, rng):
    """Distortion of the speech counts as noise, and the pauses are found in the noisy signal."""
    noisy = (clean + noise(len(clean), slope, rng) * 10 ** (-snr_db / 20)).astype(np.float32)
    cleaned = wiener_filter(noisy, RATE, detect_speech(Recording(noisy, RATE)).mask)
    return ratio_db(noisy - clean, cleaned - clean)


def echo_figures(near, far, overlap, rng):
    """The echo, then the near speech, over what is left. Harm to the near speech counts as left."""
    shared = min(len(near), len(far))
    offset = round(shared * (1 - overlap))
    near, far = np.pad(near[:shared], (offset, 0)), np.pad(far[:shared], (0, offset))
    path = rng.normal(size=160) * np.exp(-np.arange(160) / 30)
    echo = np.convolve(far, np.pad(path, (rng.integers(0, 2000), 0)))[: len(far)]
    echo *= 10 ** ((ECHO_DB + ratio_db(far, echo)) / 20)
    wanted = near + noise(len(near), 0, rng) * 10 ** (LINE_NOISE_DB / 20)
    left = cancel_echo((wanted + echo).astype(np.float32), far, RATE) - wanted
    return ratio_db(echo, left), ratio_db(near, left)


def load(path):
    recording = read_audio(path)
    samples = resample(recording.samples, recording.rate, RATE)
    return samples / samples.std()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(p for p in parser.parse_args().folder.rglob("*") if p.suffix in {".opus", ".wav", ".flac"})
    rng = np.random.default_rng(0)
    clips = [load(paths[at]) for at in rng.permutation(len(paths))[:FILES]]
    print(f"Wiener filter, gain in SNR over {len(clips)} files, dB: mean (worst)")
    for colour, slope in [("white", 0), ("pink", 1)]:
        for snr_db in (0, 5, 10, 20):
            gains = [wiener_gain(clip, snr_db, slope, rng) for clip in clips]
            print(f"  {colour} noise at {snr_db:2} dB: {np.mean(gains):5.1f} ({min(gains):.1f})")
    pairs = list(zip(clips[::2], clips[1::2], strict=False))
    print(f"Echo canceller over {len(pairs)} calls, dB: mean (worst)")
    for overlap in (0, 0.5, 1):
        fall, intact = np.transpose([echo_figures(near, far, overlap, rng) for near, far in pairs])
        print(
            f"  {overlap:4.0%} double talk: echo down {fall.mean():.1f} ({fall.min():.1f}), "
            f"near speech {intact.mean():.1f} ({intact.min():.1f}) over what is left"
        )


if __name__ == "__main__":
    main()
