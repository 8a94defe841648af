"""Scores are drawn from known Gaussians, so every rate and ratio has an exact answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.calibration import fit_calibration, smallest_far
from voxkernel.scoring.metrics import cllr, min_cllr
from voxkernel.scoring.trials import LabelledScores, RawScores


def truth(seconds):
    """The impostors' mean, the owners' mean and their common deviation: short tests are worse."""
    short = seconds**-0.5
    return short, 4.5 - short, np.exp(0.3 * short)


def trials_of(seconds, raw=0.0):
    count = len(seconds)
    lengths, snr_db = np.column_stack([np.full(count, 20.0), seconds]), np.full((count, 2), 30.0)
    return RawScores(raw + np.zeros(count), lengths, snr_db, np.zeros((count, 2), bool), np.zeros(count))


def labelled(scores, labels, pairs, populations=0):
    """Among so many pairs of speakers."""
    speakers = np.column_stack([np.zeros(len(labels), int), np.arange(len(labels)) % pairs + 1])
    return LabelledScores(scores, labels, speakers, populations + np.zeros(len(labels), int))


def draw(rng, count):
    seconds, labels = 15 ** rng.random(count), rng.random(count) < 0.1
    impostor, owner, deviation = truth(seconds)
    return trials_of(seconds, rng.normal(np.where(labels, owner, impostor), deviation)), labels


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration(labelled(*draw(np.random.default_rng(0), 150_000), 5000))


SECONDS = np.array([1.1, 3.0, 14.0])


@pytest.mark.parametrize("far", [0.05, 0.01, 0.001])
def test_the_threshold_delivers_its_rate_at_every_length(calibration, far):
    impostor, _, deviation = truth(SECONDS)
    thresholds = calibration.raw_at_far(far, trials_of(SECONDS))
    np.testing.assert_allclose(norm.sf(thresholds, impostor, deviation), far, rtol=0.25)
    np.testing.assert_allclose(calibration.far(thresholds, trials_of(SECONDS)), far, rtol=1e-6)


def test_past_the_data_the_threshold_errs_toward_rejecting(calibration):
    impostor, _, deviation = truth(SECONDS)
    assert (norm.sf(calibration.raw_at_far(1e-8, trials_of(SECONDS)), impostor, deviation) < 1e-8).all()


def test_the_expected_false_rejects_come_true(calibration):
    _, owner, deviation = truth(SECONDS)
    thresholds = calibration.raw_at_far(0.01, trials_of(SECONDS))
    expected = calibration.frr(thresholds, trials_of(SECONDS))
    np.testing.assert_allclose(expected, norm.cdf(thresholds, owner, deviation), atol=0.03)


def test_ratios_are_calibrated_on_new_trials(calibration, rng):
    scores, labels = draw(rng, 40_000)
    llr = calibration.llr(scores)
    assert cllr(llr, labels) - min_cllr(llr, labels) < 0.03


def test_the_ratio_rises_with_the_score_and_can_be_undone(calibration):
    scores = trials_of(np.full(50, 4.0), np.linspace(-20, 12, 50))
    llr = calibration.llr(scores)
    assert (np.diff(llr) > 0).all()
    assert calibration.raw_at_llr(llr[35], scores)[0] == pytest.approx(scores.raw[35], abs=1e-3)


def test_refitting_follows_a_shifted_channel(calibration, rng):
    scores, labels = draw(rng, 40_000)
    refitted = calibration.refitted(labelled(replace(scores, raw=scores.raw + 1.5), labels, 1000))
    impostor, _, deviation = truth(SECONDS)
    before, after = (
        norm.sf(one.raw_at_far(0.01, trials_of(SECONDS)), impostor + 1.5, deviation)
        for one in (calibration, refitted)
    )
    assert before.min() > 0.05
    assert 0.003 < after.min() <= after.max() < 0.015


def test_a_short_list_without_errors_does_not_give_certainty(calibration):
    labels = np.arange(240) < 24
    scores = trials_of(np.full(240, 4.0), np.where(labels, 6.0, 0.0) + np.linspace(0, 1, 240))
    assert calibration.refitted(labelled(scores, labels, 30)).llr(scores).max() < 10


def test_reversed_labels_are_refused(calibration, rng):
    scores, labels = draw(rng, 2000)
    with pytest.raises(CorpusTooSmall, match="reversed"):
        calibration.refitted(labelled(scores, ~labels, 100))


@pytest.mark.parametrize(
    ("trials", "pairs", "rate"), [(3000, 10**6, 0.001), (10**6, 30, 0.01), (2900, 500, 0.002)]
)
def test_the_smallest_rate_is_the_rule_of_three(trials, pairs, rate):
    assert smallest_far(labelled(trials_of(np.ones(trials)), np.zeros(trials, bool), pairs)) == rate


def test_the_threshold_holds_for_the_population_whose_strangers_score_highest(rng):
    scores, labels = draw(rng, 60_000)
    children = rng.random(len(labels)) < 0.1
    trials = labelled(replace(scores, raw=scores.raw + children), labels, 5000, children)
    accepted = trials.scores.raw >= fit_calibration(trials).raw_at_far(0.01, trials.scores)
    assert accepted[children & ~labels].mean() == pytest.approx(0.01, rel=0.1)
    assert accepted[~children & ~labels].mean() < 0.003
