import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

from voxkernel.errors import BadList, BadRequest
from voxkernel.scoring.metrics import COSTS, Cost, Detection, act_dcf, as_cost, cllr, eer, min_cllr, min_dcf

tied_scores = st.lists(st.integers(-6, 6), min_size=1, max_size=25)


def load(shared, name):
    scores, labels = np.loadtxt(shared / "scores" / name, delimiter=",", skiprows=1).T
    return scores, labels == 1


def joined(targets, nontargets):
    return np.array([*targets, *nontargets], float), np.arange(len(targets) + len(nontargets)) < len(targets)


def swept(scores, labels):
    thresholds = [*np.unique(scores[np.isfinite(scores)]), np.inf]
    return np.array([[(scores[labels] < t).mean(), (scores[~labels] >= t).mean()] for t in thresholds]).T


def test_tied_scores_give_the_published_hull_eer_and_cllr(shared):
    scores, labels = load(shared, "nonsep.csv")
    miss, false_accept = Detection.of(scores, labels).roc().hull().errors()
    assert false_accept == pytest.approx([1, 0.68, 0.28, 0.1, 0.06, 0, 0])
    assert miss == pytest.approx([0, 0, 0.08, 0.12, 0.22, 0.48, 1])
    assert eer(scores, labels) == pytest.approx(0.116364, abs=1e-6)
    assert cllr(scores, labels) == pytest.approx(3.61833, abs=1e-5)
    assert min_cllr(scores, labels) == pytest.approx(0.403062, abs=1e-6)
    assert [min_dcf(scores, labels, cost) for cost in COSTS.values()] == pytest.approx([0.48] * 6)


def test_asvspoof_scores_give_the_reference_hull_eer_and_costs(shared):
    scores, labels = load(shared, "asvspoof-dev.csv")
    figures = [metric(scores, labels) for metric in (eer, cllr, min_cllr)]
    assert figures == pytest.approx([0.017501, 0.858812, 0.063291], abs=1e-6)
    costs = [min_dcf(scores, labels, COSTS[name]) for name in ("sre08", "sre10", "sre16", "voxsrc", "sre21")]
    assert costs == pytest.approx([0.062070, 0.073450, 0.073450, 0.067310, 0.070380], abs=1e-6)


@given(tied_scores, tied_scores, st.integers(0, 3), st.sampled_from([0.01, 0.5, 0.9]))
def test_costs_match_a_sweep_of_thresholds(targets, nontargets, unusable, prior):
    scores, labels = joined(targets + [-np.inf] * unusable, [*nontargets, -np.inf])
    miss, false_accept = swept(scores, labels)
    scale, cost = min(prior, 1 - prior), Cost(prior)
    assert min_dcf(scores, labels, cost) == pytest.approx(
        min(prior * miss + (1 - prior) * false_accept) / scale
    )
    accepted = scores >= math.log((1 - prior) / prior)
    actual = prior * (~accepted[labels]).mean() + (1 - prior) * accepted[~labels].mean()
    assert act_dcf(scores, labels, cost) == pytest.approx(actual / scale)


@given(tied_scores, tied_scores)
def test_hull_eer_is_the_worst_bayes_error_over_priors(targets, nontargets):
    scores, labels = joined(targets, nontargets)
    miss, false_accept = swept(scores, labels)
    priors = np.linspace(0, 1, 4001)[:, None]
    worst = (priors * miss + (1 - priors) * false_accept).min(axis=1).max()
    assert eer(scores, labels) == pytest.approx(worst, abs=3e-4)


@given(tied_scores, tied_scores)
def test_min_cllr_is_cllr_after_isotonic_regression(targets, nontargets):
    scores, labels = joined(targets, nontargets)
    posterior = IsotonicRegression().fit_transform(scores, labels).clip(1e-12, 1 - 1e-12)
    calibrated = np.log(posterior / (1 - posterior) * len(nontargets) / len(targets))
    assert min_cllr(scores, labels) == pytest.approx(cllr(calibrated, labels), abs=1e-8)


def test_unusable_trials_are_rejections_and_stay_out_of_cllr():
    scores, labels = joined([9, 9, 9, -np.inf], [-9, -9, -np.inf])
    assert eer(scores, labels) == min_dcf(scores, labels) == act_dcf(scores, labels) == 0.25
    assert cllr(scores, labels) == pytest.approx(math.log2(1 + math.exp(-9)))
    assert min_cllr(scores, labels) == 0


def test_scores_that_say_nothing_cost_one_bit():
    assert cllr([0, 0, 0], [1, 0, 0]) == min_cllr([0, 0, 0], [1, 0, 0]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [
        ([1, np.nan, 0], [1, 1, 0], "nan"),
        ([1, np.inf], [1, 0], "inf"),
        ([1, 2], [1, 1], "no usable non-target"),
        ([-np.inf, 2], [1, 0], "no usable target"),
        ([1, 2], [1, 2], "Labels must be"),
        ([1, 2], [1], "one entry"),
    ],
)
def test_unmeasurable_scores_are_refused(scores, labels, cause):
    with pytest.raises(BadList, match=cause):
        eer(scores, labels)


def test_bayes_thresholds_match_the_evaluation_plans():
    thresholds = [COSTS[name].threshold for name in ("sre08", "sre10", "voxceleb", "voxsrc", "sre16")]
    assert thresholds == pytest.approx([2.293, 6.907, 4.595, 2.944, math.log((99 + 199) / 2)], abs=1e-3)


def test_a_cost_is_a_preset_or_the_users_numbers():
    assert as_cost("SRE08") == as_cost("0.01,10,1") == Cost(0.01, c_miss=10)
    for text in ("sre99", "0,01", "1", "nan", "0.1,0,1", "0.1,1,-1", "0.1,inf,1"):
        with pytest.raises(BadRequest):
            as_cost(text)
