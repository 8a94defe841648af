import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from voxkernel.frontend import fft, spectrum


@given(st.sampled_from([4, 8, 64, 256, 512]), st.integers(1, 100))
def test_magnitudes_match_numpys(size, lanes):
    frames = np.random.default_rng(lanes).normal(size=(size, lanes)).astype(np.float32)
    expected, plan = np.abs(np.fft.rfft(frames.astype(float), axis=0))[1:-1], fft.plan(size)
    fft.transform(frames.ravel(), lanes, plan.butterflies, plan.roots)
    assert_allclose(np.hypot(*frames[plan.bins[1:].T]), expected, atol=5e-5)


@given(st.sampled_from([8000, 16000]), st.integers(0, 40_000))
def test_the_compiled_spectrum_is_the_plain_one(rate, length):
    samples = np.random.default_rng(length).normal(0.1, 0.1, length).astype(np.float32)
    how = {
        "bank": spectrum.mel_bank(rate, 40, 20, rate / 2),
        "window": spectrum.taper("povey", rate),
        "gain": 3,
    }
    plain, compiled = (
        each(samples, rate, **how) for each in (spectrum.band_energies, spectrum.compiled_band_energies)
    )
    for expected, found in zip(plain, compiled, strict=True):
        assert_allclose(found, expected, rtol=2e-3)
