import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from voxkernel.archive import pack, unpack
from voxkernel.models.gmm import (
    DiagGmm,
    accumulate,
    log_likelihoods,
    map_adapt,
    top_components,
)


def example(components=20, features=5, length=700, offset=0.0):
    rng = np.random.default_rng(components)
    shape = components, features
    gmm = DiagGmm(
        rng.dirichlet(np.full(components, 5)), rng.normal(offset, 1, shape), rng.uniform(0.3, 2, shape)
    )
    return gmm, rng.normal(offset, 1.3, (length, features)).astype(np.float32)


def joint(gmm, frames):
    return np.log(gmm.weights) + norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)


@given(st.integers(1, 150), st.integers(1, 20), st.integers(1, 600), st.sampled_from([0.0, 300.0]))
def test_statistics_and_likelihoods_match_the_definition(components, features, length, offset):
    gmm, frames = example(components, features, length, offset)
    posteriors, x = softmax(joint(gmm, frames), axis=1), frames.astype(float)
    stats, slack = accumulate(gmm, frames), 1e-4 * (length + 10)  # what the beam may drop
    assert stats.count.sum() == pytest.approx(length)
    assert_allclose(stats.count, posteriors.sum(axis=0), rtol=2e-3, atol=slack)
    assert_allclose(stats.first, posteriors.T @ x, rtol=2e-3, atol=slack * np.abs(x).max())
    assert_allclose(stats.second, posteriors.T @ x**2, rtol=2e-3, atol=slack * (x**2).max())
    assert_allclose(log_likelihoods(gmm, frames), logsumexp(joint(gmm, frames), axis=1), atol=1e-4)


def test_the_cheap_path_gives_the_same_first_order_sums():
    gmm, frames = example()
    cheap, full = accumulate(gmm, frames, second=False), accumulate(gmm, frames)
    assert_allclose(cheap.first, full.first)
    assert (cheap + cheap).second.size == 0


def test_adapting_in_two_steps_equals_enrolling_at_once():
    ubm, frames = example()
    split, whole = accumulate(ubm, frames[:40]) + accumulate(ubm, frames[40:]), accumulate(ubm, frames)
    assert_allclose(
        map_adapt(ubm, split, relevance=16).means, map_adapt(ubm, whole, relevance=16).means, atol=1e-5
    )


def test_map_moves_half_way_at_the_relevance_count_and_nowhere_without_frames():
    ubm = DiagGmm(np.ones(1), np.array([[2.0]]), np.ones((1, 1)))
    frames = np.full((16, 1), 4, np.float32)
    assert_allclose(map_adapt(ubm, accumulate(ubm, frames), relevance=16).means, 3)
    assert_allclose(map_adapt(ubm, accumulate(ubm, frames[:0]), relevance=16).means, 2)


def test_a_frame_far_from_every_component_still_counts_once():
    gmm, frames = example()
    assert accumulate(gmm, frames[:3] * 1e6).count.sum() == pytest.approx(3)


@pytest.mark.parametrize("k", [1, 5, 99])
def test_the_best_components_come_first(k):
    ubm, frames = example()
    top = top_components(ubm, frames, k)
    assert_allclose(
        np.take_along_axis(joint(ubm, frames), top, 1), -np.sort(-joint(ubm, frames))[:, :k], atol=1e-4
    )


def test_a_saved_mixture_gives_the_same_statistics():
    gmm, frames = example()
    expected = accumulate(gmm, frames).first
    assert_array_equal(accumulate(unpack(pack(gmm), DiagGmm, source="gmm"), frames).first, expected)
