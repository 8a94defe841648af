import numpy as np
import pytest

from voxkernel.errors import CorpusTooSmall
from voxkernel.scoring.logistic import fit_logistic


@pytest.mark.parametrize("prior", [0.5, 0.01])
def test_it_finds_the_true_ratio_of_gaussian_scores_at_any_prior(rng, prior):
    labels = np.arange(60_000) < 10_000
    scores = rng.normal(size=(len(labels), 2)) + np.outer(labels, [2, 1])
    weights, bias = fit_logistic(scores, labels, prior=prior)
    assert [*weights, bias] == pytest.approx([2, 1, -2.5], abs=0.1)


def test_the_scale_of_scores_does_not_matter(rng):
    labels = np.arange(500) < 100
    scores = (rng.normal(size=500) + 2 * labels)[:, None]
    fits = [(s, *fit_logistic(s, labels, prior=0.1)) for s in (scores, scores * 1e-4 + 70)]
    np.testing.assert_allclose(*(s @ weights + bias for s, weights, bias in fits), atol=1e-5)


def test_separable_constant_and_unusable_scores_give_a_finite_fit():
    scores = np.array([[1, 0.1], [2, 0.1], [-np.inf, 0.1], [-1, 0.1], [-2, 0.1]])
    weights, bias = fit_logistic(scores, np.arange(5) < 3, prior=0.5)
    assert 3 < weights[0] < 30
    assert [weights[1], bias] == pytest.approx([0, 0], abs=1e-6)


def test_one_class_is_refused():
    with pytest.raises(CorpusTooSmall, match="0 non-target"):
        fit_logistic(np.ones((3, 1)), np.ones(3, bool), prior=0.5)
