import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from voxkernel.frontend.warping import warp


def plain_warp(frames):
    size = min(len(frames), 301)
    starts = np.clip(np.arange(len(frames)) - 150, 0, len(frames) - size)
    smaller = [
        (frames[start : start + size] < row).sum(axis=0) for start, row in zip(starts, frames, strict=True)
    ]
    return norm.ppf((np.array(smaller) + 0.5) / size)


@pytest.mark.parametrize("length", [1, 2, 150, 300, 301, 302, 303, 1024, 1025, 1174, 1175, 2400])
def test_warping_matches_the_definition(length, rng):
    frames = rng.normal(size=(length, 3)).astype(np.float32)
    assert_allclose(warp(frames), plain_warp(frames), atol=1e-6)


@given(st.integers(1, 1500), st.integers(1, 5), st.integers(1, 50))
def test_ties_share_the_lowest_rank(length, features, levels):
    frames = np.random.default_rng(length).integers(levels, size=(length, features)).astype(np.float32)
    assert_allclose(warp(frames), plain_warp(frames), atol=1e-6)


def test_warping_ignores_a_rising_transform_and_leaves_its_input(rng):
    frames = rng.integers(-500, 500, size=(700, 1)).astype(np.float32)
    before = frames.copy()
    assert_array_equal(warp(frames), warp(frames**3 + 7))
    assert_array_equal(frames, before)
