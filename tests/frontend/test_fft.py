import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from voxkernel.frontend import fft


@given(st.sampled_from([4, 8, 64, 256, 512]), st.integers(1, 100))
def test_magnitudes_match_numpys(size, lanes):
    frames = np.random.default_rng(lanes).normal(size=(size, lanes)).astype(np.float32)
    expected, plan = np.abs(np.fft.rfft(frames.astype(float), axis=0))[1:-1], fft.plan(size)
    fft.transform(frames.ravel(), lanes, plan.butterflies, plan.roots)
    assert_allclose(np.hypot(*frames[plan.bins[1:].T]), expected, atol=5e-5)
