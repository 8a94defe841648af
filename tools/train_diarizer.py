"""Fit the spaces in diarization/space.py to the embedded network, and write them into the package.

    python -m tools.train_diarizer TRAIN

Simulated meetings of TRAIN's speakers show how voices in one room differ, and how one wanders.
"""

import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh

from tools.conversations import RATE
from tools.meetings import Meetings
from voxkernel import archive
from voxkernel.audio.recording import Recording
from voxkernel.diarization.space import SPACES, TalkerSpace
from voxkernel.diarization.tracks import ROW_FRAMES, describe
from voxkernel.frontend.speech import detect_speech
from voxkernel.training.augmentation.conditions import Augmentation

MEETINGS, DIMENSIONS = 360, 80
CORPORA = ["librispeech", "common-voice", "librispeech", "common-voice", "speechocean762"]
SPAN = 8  # rows; neighbours overlap, so the wandering is measured on means of so many


def talkers(meeting, rng):
    """Whether it came out narrowband, and each talker's rows. Two thirds go through a device or a line."""
    sound = meeting.samples, RATE
    if rng.random() < 2 / 3:
        device = Augmentation(room=0, talkers=0, music=0, snr_db=(10, 30), telephone=0.5)
        sound = device(*sound, setup=int(rng.integers(2**31)), rng=rng)
    speech = detect_speech(Recording(*sound))
    if speech.quality.seconds < 10:
        return False, []
    rows = describe(speech, narrowband=speech.quality.narrowband)
    times = np.flatnonzero(speech.mask)[ROW_FRAMES // 2 :: ROW_FRAMES] / 100
    active = {who: np.zeros(len(times), bool) for *_, who in meeting.turns}
    for start, end, who in meeting.turns:
        active[who] |= (start - 0.1 < times) & (times < end + 0.1)
    alone = sum(active.values()) == 1
    voices = (rows[: len(times)][own & alone] for own in active.values())
    return speech.quality.narrowband, [voice for voice in voices if len(voice) > 2 * SPAN]


def fit(narrowband, meetings):
    within, between = [], []
    for voices in meetings:
        means = np.array([voice.mean(axis=0) for voice in voices])
        between += list((means - means.mean(axis=0)) * np.sqrt(len(means) / (len(means) - 1)))
        for voice, mean in zip(voices, means, strict=True):
            spans = sliding_window_view(voice - mean, SPAN, axis=0).mean(axis=2)
            within += list(spans * np.sqrt(SPAN / (1 - SPAN / len(voice))))
    wandering = np.cov(within, rowvar=False)
    variances, transform = eigh(np.cov(between, rowvar=False), wandering + 0.05 * np.diag(np.diag(wandering)))
    # A part of each difference between means is their own wandering; and the network knows these speakers,
    # so they lie further apart than new ones will.
    variances = np.maximum(variances[-DIMENSIONS:] - 0.02, 1e-3) / 2
    return TalkerSpace(narrowband, np.float32(transform[:, -DIMENSIONS:]), variances)


def main(train):
    rng = np.random.default_rng(0)
    source = Meetings(train, rng, least_files=2)
    heard = [talkers(source.draw(4, 15, corpus=CORPORA[at % len(CORPORA)]), rng) for at in range(MEETINGS)]
    spaces = [
        fit(wanted, [voices for narrowband, voices in heard if narrowband == wanted and len(voices) > 1])
        for wanted in (False, True)
    ]
    SPACES.write_bytes(archive.pack(spaces))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
