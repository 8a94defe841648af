import numpy as np
import pytest

from voxkernel.scoring.bootstrap import Tally, intervals, link_speakers
from voxkernel.scoring.metrics import COSTS, act_dcf, cllr, eer, min_cllr, min_dcf

COST = COSTS["sre21"]


def simulate(rng, count, repeats, speaker_spread):
    speakers = np.repeat(np.argwhere(np.ones((count, count))), repeats, axis=0)
    labels = speakers[:, 0] == speakers[:, 1]
    offsets = speaker_spread * rng.normal(size=count)[speakers[:, 0]]
    return 3 * (rng.normal(size=len(labels)) + labels * (3 + offsets) - 1), labels, speakers


def test_a_resample_equals_measuring_the_repeated_trials(rng):
    scores, labels, speakers = simulate(rng, 6, 9, 1)
    scores = np.where(rng.random(len(scores)) < 0.05, -np.inf, scores.round())
    times = np.array([2, 0, 1, 3, 0, 1])
    rows = np.repeat(
        np.arange(len(labels)), times[speakers[:, 0]] * np.where(labels, 1, times[speakers[:, 1]])
    )
    s, y = scores[rows], labels[rows]
    expected = [eer(s, y), min_dcf(s, y, COST), act_dcf(s, y, COST), cllr(s, y), min_cllr(s, y)]
    assert Tally.of(scores, labels, speakers, COST).metrics(times) == pytest.approx(expected)


def test_intervals_are_repeatable_and_widen_when_speakers_differ(rng):
    alike, unlike = simulate(rng, 12, 60, 0), simulate(rng, 12, 60, 1.5)
    narrow, wide = (intervals(*trials, COST)["eer"] for trials in (alike, unlike))
    assert wide[0] < eer(*unlike[:2]) < wide[1]
    assert np.ptp(wide) > 3 * np.ptp(narrow)
    assert intervals(*alike, COST)["eer"] == narrow


def test_too_few_speakers_give_no_interval(rng):
    assert intervals(*simulate(rng, 4, 5, 0), COST) == {}


def test_target_trials_link_a_speakers_models():
    sides = np.array([[0, 3], [1, 3], [2, 4], [2, 3]])
    assert link_speakers(sides, sides[:3]).tolist() == [[0, 0], [0, 0], [1, 1], [1, 0]]
