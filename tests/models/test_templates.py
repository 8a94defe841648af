import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from voxkernel.models.templates import even_pace, fit_space, nearest_by_label, stretched


@given(st.integers(1, 30), st.integers(1, 30))
def test_stretching_is_repeating_and_then_averaging(before, after):
    frames = np.random.default_rng(0).standard_normal((before, 3), dtype=np.float32)
    expected = np.repeat(frames, after, axis=0).reshape(after, before, 3).mean(axis=1)
    assert_allclose(stretched(frames, after), expected, atol=1e-5)


def test_a_held_sound_gets_no_more_frames(rng):
    frames = rng.standard_normal((20, 3), dtype=np.float32)
    assert_allclose(even_pace(np.repeat(frames, rng.integers(1, 9, 20), axis=0), 12), even_pace(frames, 12))
    assert even_pace(frames[:1], 4).shape == (4, 3)


def test_the_space_shrinks_what_differs_between_takes_of_one_word(rng):
    words = np.cumsum(rng.standard_normal((10, 60, 3)), axis=1)
    takes = [
        (word + np.r_[6 * rng.standard_normal(), 0, 0]).astype(np.float32) for word in words for _ in range(3)
    ]
    space = fit_space(takes, np.repeat(np.arange(10), 3))
    gains = np.linalg.norm(space.matrix, axis=1)
    assert gains[0] < 0.7 * gains[1:].min()
    assert (space(np.concatenate(takes)) ** 2).sum(axis=1).mean() == pytest.approx(1, rel=1e-4)


def test_nearest_by_label():
    assert nearest_by_label(np.array([3.0, 1, 2, 5]), np.array([1, 0, 1, 0])).tolist() == [1, 2]
