"""Fit the detector in system/talkers.py to the embedded network, and write it into the package.

    python -m tools.train_talker_detector TRAIN DEV

Pairs of TRAIN's speakers show how voices differ, and how one wanders. DEV's recordings set the limit.
"""

import sys
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh

from tools.conversations import RATE, Sessions
from voxkernel import archive
from voxkernel.audio.recording import Recording
from voxkernel.embedders.projection import unit_length
from voxkernel.frontend.speech import detect_speech
from voxkernel.system.talkers import DETECTOR, TalkerDetector, embedded_network, embedded_track
from voxkernel.training.augmentation.conditions import Augmentation

PAIRS, MONOLOGUES, DIMENSIONS = 1200, 1200, 60
SPAN = 8  # rows of a track; neighbours overlap, so the wandering is measured on means of so many
REFUSED = 0.005  # the share of DEV's monologues over the limit
CONDITIONS = Augmentation(talkers=0)


def heard(samples, rng):
    """A third of the time in a simulated condition."""
    sound = (
        CONDITIONS(samples, RATE, setup=int(rng.integers(2**31)), rng=rng) if rng.random() < 1 / 3 else None
    )
    return detect_speech(Recording(*(sound or (samples, RATE))))


def fit(sessions, rng):
    within, between = [], []
    for _ in range(PAIRS):
        first = sessions.excerpt(one := sessions.draw(), 8)
        speech = heard(np.r_[first, sessions.excerpt(sessions.stranger(one), 8)], rng)
        if speech.quality.seconds < 4:
            continue
        track = unit_length(embedded_track(speech))
        change = round(len(track) * speech.mask[: len(first) * 100 // RATE].sum() / speech.mask.sum())
        sides = track[: max(change - 2, 0)], track[change + 2 :]
        if min(map(len, sides)) > SPAN + 2:
            between.append((sides[0].mean(axis=0) - sides[1].mean(axis=0)) / np.sqrt(2))
            for side in sides:
                means = sliding_window_view(side - side.mean(axis=0), SPAN, axis=0).mean(axis=2)
                within += list(means * np.sqrt(SPAN / (1 - SPAN / len(side))))
    wandering = np.cov(within, rowvar=False)
    variances, transform = eigh(np.cov(between, rowvar=False), wandering + 0.3 * np.diag(np.diag(wandering)))
    # The network knows these speakers, so they lie further apart than new ones will.
    variances = np.maximum(variances[-DIMENSIONS:] - 0.03, 1e-3) / 2
    return TalkerDetector(embedded_network().digest, np.float32(transform[:, -DIMENSIONS:]), variances, 0.0)


def main(train, dev):
    rng = np.random.default_rng(0)
    fitted, sessions = fit(Sessions(train, rng), rng), Sessions(dev, rng)
    lengths = rng.choice([5, 5, 8, 10, 15, 30], MONOLOGUES)
    talks = (heard(sessions.excerpt(sessions.draw(), seconds), rng) for seconds in lengths)
    honest = [fitted.separation(fitted.track(speech)) for speech in talks if speech.quality.seconds > 1]
    fitted = replace(fitted, limit=float(np.quantile(honest, 1 - REFUSED)))
    DETECTOR.write_bytes(archive.pack(fitted))
    print(
        f"The limit is {fitted.limit:.2f}; the median of {len(honest)} monologues is {np.median(honest):.2f}."
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
