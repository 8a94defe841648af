"""Print how often real speech is refused, how often generated non-speech is not, and the speed.

python -m tools.measure_detection FOLDER_OF_SPEECH...
"""

import argparse
import time
from pathlib import Path

import numpy as np

from tools import nonspeech
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.speech import detect_speech

MIN_SECONDS = 1.0
DRAWS = 60  # of each kind of non-speech
NOISY_STEP = 5  # one file in so many is tried again in white noise
NOISY_DB = 5


def measure_folder(folder, rng):
    paths = sorted(path for path in folder.rglob("*") if path.suffix in {".opus", ".wav", ".flac"})
    found, noisy, narrow, seconds, spent = [], [], 0, 0.0, 0.0
    for number, path in enumerate(paths):
        try:
            recording = read_audio(path)
        except UnusableAudio as error:
            print(error)
            found.append(0.0)
            continue
        started = time.process_time()
        quality = detect_speech(recording).quality
        spent, seconds = spent + time.process_time() - started, seconds + recording.seconds
        found.append(quality.seconds)
        narrow += quality.narrowband
        if number % NOISY_STEP == 0:
            hiss = rng.normal(size=len(recording.samples)) * recording.samples.std() * 10 ** (-NOISY_DB / 20)
            samples = (recording.samples + hiss).astype(np.float32)
            noisy.append(detect_speech(Recording(samples, recording.rate)).quality.seconds)
    print(
        f"{folder.name}: {len(paths)} files, no speech in {found.count(0)}, "
        f"under {MIN_SECONDS:g} s in {np.less(found, MIN_SECONDS).sum()}, {narrow} narrowband, "
        f"{sum(found) / seconds:.0%} of the time kept, {seconds / spent:.0f}x real time; at {NOISY_DB} dB "
        f"SNR, of {len(noisy)}: no speech in {noisy.count(0)}, under {MIN_SECONDS:g} s in "
        f"{np.less(noisy, MIN_SECONDS).sum()}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    folders, rng = parser.parse_args().folders, np.random.default_rng(1)
    for kind in nonspeech.KINDS:
        sounds = (Recording(nonspeech.make(kind, rng), nonspeech.RATE) for _ in range(DRAWS))
        passed = sum(detect_speech(sound).quality.seconds >= MIN_SECONDS for sound in sounds)
        print(f"{kind}: {passed} of {DRAWS} taken for speech")
    for folder in folders:
        measure_folder(folder, rng)


if __name__ == "__main__":
    main()
