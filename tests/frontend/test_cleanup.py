from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.frontend.echo import cancel_echo
from voxkernel.frontend.speech import detect_speech
from voxkernel.frontend.wiener import wiener_filter


def load(name, rate=8000):
    return resample(read_audio(files("voxkernel") / f"examples/{name}.opus").samples[:80_000], 16_000, rate)


def ratio_db(signal, error):
    return 10 * np.log10(np.sum(np.square(signal)) / np.sum(np.square(error)))


def denoise(samples, rate):
    samples = samples.astype(np.float32)
    return wiener_filter(samples, rate, detect_speech(Recording(samples, rate)).mask)


@pytest.mark.parametrize("rate", [8000, 16_000])
@pytest.mark.parametrize("silence", [0, 40_001])
def test_the_wiener_filter_raises_the_snr(rng, rate, silence):
    clean = load("john-1", rate)
    noise = rng.normal(size=len(clean)) * clean.std() * 10 ** (-5 / 20)
    cleaned = denoise(np.pad(clean + noise, (0, silence)), rate)
    assert (len(cleaned), cleaned.dtype) == (len(clean) + silence, np.float32)
    assert ratio_db(noise, cleaned[: len(clean)] - clean) > 4


def test_the_wiener_filter_leaves_clean_speech_alone():
    clean = load("john-1")
    assert ratio_db(clean, denoise(clean, 8000) - clean) > 30


@pytest.mark.parametrize("length", [0, 1, 250, 8000])
@pytest.mark.parametrize("flag", [False, True])
def test_both_cope_with_any_length_and_mask(rng, length, flag):
    samples = rng.normal(size=length).astype(np.float32) * (np.arange(length) < 500)
    mask = np.full(max(0, 1 + (length - 200) // 80), flag)
    for cleaned in (wiener_filter(samples, 8000, mask), cancel_echo(samples, samples[::-1], 8000)):
        assert len(cleaned) == length
        assert np.isfinite(cleaned).all()


@pytest.mark.parametrize(("delay", "offset"), [(0, 40_000), (2400, 20_000), (300, 0)])
def test_echo_falls_by_20_db_with_any_overlap_of_the_talkers(rng, delay, offset):
    near, far = np.pad(load("john-1"), (offset, 0)), np.pad(load("cori-1"), (0, offset))
    path = np.pad(0.1 * rng.normal(size=120) * np.exp(-np.arange(120) / 20), (delay, 0))
    echo = np.convolve(far, path)[: len(far)]
    left = cancel_echo((near + echo).astype(np.float32), far, 8000) - near
    assert ratio_db(echo, left) > 20
    assert ratio_db(near, left) > 30


def test_a_call_with_no_echo_is_left_intact():
    near, far = load("john-1"), load("cori-1")
    assert ratio_db(near, cancel_echo(near, far, 8000) - near) > 30
    assert_array_equal(cancel_echo(near, 0 * far, 8000), near)
