"""Scores are drawn from known Gaussians, so every rate and ratio has an exact answer."""

import numpy as np
import pytest
from scipy.stats import norm

from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.calibration import fit_calibration, smallest_far
from voxkernel.scoring.caution import Caution
from voxkernel.scoring.metrics import cllr, min_cllr


def truth(seconds):
    """The impostors' mean, the owners' mean and their common deviation: short tests are worse."""
    short = seconds**-0.5
    return short, 4.5 - short, np.exp(0.3 * short)


def measures_of(seconds):
    return np.column_stack(np.broadcast_arrays(20.0, 30.0, 0.0, seconds, 30.0, 0.0))


def draw(rng, count):
    seconds, labels = 15 ** rng.random(count), rng.random(count) < 0.1
    impostor, owner, deviation = truth(seconds)
    return rng.normal(np.where(labels, owner, impostor), deviation), measures_of(seconds), labels


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration(*draw(np.random.default_rng(0), 150_000), 5000, Caution())


SECONDS = np.array([1.1, 3.0, 14.0])


@pytest.mark.parametrize("far", [0.05, 0.01, 0.001])
def test_the_threshold_delivers_its_rate_at_every_length(calibration, far):
    impostor, _, deviation = truth(SECONDS)
    thresholds = calibration.raw_at_far(far, measures_of(SECONDS))
    aims = far / Caution().factor(measures_of(SECONDS))
    np.testing.assert_allclose(norm.sf(thresholds, impostor, deviation), aims, rtol=0.25)
    np.testing.assert_allclose(calibration.far(thresholds, measures_of(SECONDS)), far, rtol=1e-6)


def test_caution_grows_with_brevity_shared_noise_and_telephones():
    plain, short, one_noisy, both_noisy, call = Caution().factor(
        np.array(
            [
                [20, 40, 0, 60, 40, 0],
                [20, 40, 0, 1, 40, 0],
                [20, 40, 0, 60, 5, 0],
                [20, 5, 0, 60, 5, 0],
                [20, 40, 1, 60, 40, 1],
            ]
        )
    )
    assert 1 == plain <= one_noisy < 1.1
    assert min(short, both_noisy, call) > 2


def test_past_the_data_the_threshold_errs_toward_rejecting(calibration):
    impostor, _, deviation = truth(SECONDS)
    assert (norm.sf(calibration.raw_at_far(1e-8, measures_of(SECONDS)), impostor, deviation) < 1e-8).all()


def test_the_expected_false_rejects_come_true(calibration):
    _, owner, deviation = truth(SECONDS)
    thresholds = calibration.raw_at_far(0.01, measures_of(SECONDS))
    expected = calibration.frr(thresholds, measures_of(SECONDS))
    np.testing.assert_allclose(expected, norm.cdf(thresholds, owner, deviation), atol=0.03)


def test_ratios_are_calibrated_on_new_trials(calibration, rng):
    raw, measures, labels = draw(rng, 40_000)
    llr = calibration.llr(raw, measures)
    assert cllr(llr, labels) - min_cllr(llr, labels) < 0.03


def test_the_ratio_rises_with_the_score_and_can_be_undone(calibration):
    raw, measures = np.linspace(-20, 12, 50), measures_of(np.full(50, 4.0))
    llr = calibration.llr(raw, measures)
    assert (np.diff(llr) > 0).all()
    assert calibration.raw_at_llr(llr[35], measures)[0] == pytest.approx(raw[35], abs=1e-3)


def test_refitting_follows_a_shifted_channel(calibration, rng):
    raw, measures, labels = draw(rng, 40_000)
    refitted = calibration.refitted(raw + 1.5, measures, labels, 1000)
    impostor, _, deviation = truth(SECONDS)
    before, after = (
        norm.sf(one.raw_at_far(0.01, measures_of(SECONDS)), impostor + 1.5, deviation)
        for one in (calibration, refitted)
    )
    assert before.min() > 0.05
    assert 0.003 < after[1:].min() <= after.max() < 0.015  # the shortest test keeps its caution


def test_a_short_list_without_errors_does_not_give_certainty(calibration):
    labels = np.arange(240) < 24
    raw, measures = np.where(labels, 6.0, 0.0) + np.linspace(0, 1, 240), measures_of(np.full(240, 4.0))
    assert calibration.refitted(raw, measures, labels, 30).llr(raw, measures).max() < 10


def test_reversed_labels_are_refused(calibration, rng):
    raw, measures, labels = draw(rng, 2000)
    with pytest.raises(CorpusTooSmall, match="reversed"):
        calibration.refitted(raw, measures, ~labels, 100)


@pytest.mark.parametrize(
    ("trials", "pairs", "rate"), [(3000, 10**6, 0.001), (10**6, 30, 0.01), (2900, 500, 0.002)]
)
def test_the_smallest_rate_is_the_rule_of_three(trials, pairs, rate):
    assert smallest_far(trials, pairs) == rate
