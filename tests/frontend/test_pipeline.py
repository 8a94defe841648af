from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from voxkernel.archive import pack, unpack
from voxkernel.audio.recording import Recording
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.spectrum import count_frames
from voxkernel.frontend.speech import Quality, Speech

KINDS = ["mfcc", "plp", "fbank"]
RAW = FrontEnd(deltas=0, normalize="none")


def sound(seconds=4.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.05, round(16000 * seconds))
    return (noise * (1.1 + np.sin(np.arange(len(noise)) / 900))).astype(np.float32)


def speech(samples, spoken=slice(None), **known):
    mask = np.zeros(count_frames(len(samples), 16000), bool)
    mask[spoken] = True
    return Speech(Recording(samples, 16000, **known), mask, Quality(mask.sum() / 100, False, 30.0))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("normalize", ["mean", "mean-variance", "warp"])
def test_normalised_features_ignore_the_gain_even_with_digital_silence(kind, normalize):
    samples, frontend = sound(), FrontEnd(kind=kind, normalize=normalize)
    samples[8000:20000] = 0
    loud, quiet = frontend(speech(samples)), frontend(speech(samples * np.float32(0.0013)))
    assert np.isfinite(loud).all()
    assert np.abs(loud - quiet).mean() < 1e-3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("normalize", ["none", "mean", "mean-variance", "warp"])
@pytest.mark.parametrize("length", [0, 399, 400, 16000])
def test_silence_of_any_length_gives_finite_frames(kind, normalize, length):
    frontend = FrontEnd(kind=kind, normalize=normalize)
    frames = frontend(speech(np.zeros(length, np.float32)))
    assert frames.shape == (count_frames(length, 16000), frontend.features)
    assert frames.dtype == np.float32
    assert np.isfinite(frames).all()


@pytest.mark.parametrize("hz", [50, 1000, 3990])
def test_a_full_scale_tone_gives_finite_plp(hz):
    tone = np.sin(2 * np.pi * hz * np.arange(8000) / 8000).astype(np.float32)
    assert np.abs(FrontEnd(kind="plp", rate=8000, cepstra=22).static(tone)).max() < 100


@given(st.integers(0, 250), st.integers(400, 20000), st.sampled_from(KINDS))
def test_a_frame_does_not_depend_on_its_place_in_a_block(first, length, kind):
    samples, frontend = sound(), FrontEnd(kind=kind)
    part = frontend.static(samples[160 * first :][:length])
    assert len(part) == 1 + (length - 400) // 160
    assert_allclose(part, frontend.static(samples)[first:][: len(part)], atol=2e-3)


def test_deltas_span_pauses_but_only_speech_is_kept_and_normalised():
    heard, spoken = speech(sound(), np.r_[20:90, 200:350]), np.r_[20:90, 200:350]
    every = FrontEnd(normalize="none", frames="all")(heard)[spoken]
    assert_allclose(FrontEnd()(heard), every - every.mean(axis=0), atol=2e-3)
    assert_allclose(FrontEnd(normalize="mean-variance")(heard).std(axis=0), 1, atol=1e-4)


def test_the_loudest_share_of_a_long_call_is_kept_in_order():
    samples = sound(30)
    every = RAW.static(samples)
    expected = every[every[:, -1] >= np.sort(every[:, -1])[-900]]
    assert_allclose(replace(RAW, frames="loudest")(speech(samples)), expected, atol=1e-3)


@pytest.mark.parametrize(("spoken", "kept"), [(0, 0), (250, 250), (700, 500)])
def test_the_loudest_rule_spares_a_short_clip_and_keeps_only_speech(spoken, kept):
    assert len(FrontEnd(frames="loudest")(speech(sound(8), slice(spoken)))) == kept


@pytest.mark.parametrize(
    ("wiener", "condition", "filtered"),
    [
        ("never", "interview", False),
        ("interview", "interview", True),
        ("interview", "phone", False),
        ("interview", None, False),
        ("always", None, True),
    ],
)
def test_the_wiener_filter_follows_the_condition(wiener, condition, filtered):
    heard = speech(sound(), slice(100), condition=condition)
    assert np.array_equal(replace(RAW, wiener=wiener)(heard), RAW(heard)) != filtered


def test_the_other_sides_echo_is_cancelled_where_there_is_one():
    far, frontend = sound(6), replace(RAW, rate=8000, frames="all")
    near = 0.2 * np.roll(far, 40) + 0.002 * sound(6, seed=1)
    call, cancelling = speech(near, other_side=far), replace(frontend, echo=True)
    assert (frontend(call) - cancelling(call))[:, -1].mean() > np.log(100)
    assert_array_equal(cancelling(speech(near)), frontend(call))


def test_a_front_end_is_a_value_that_can_be_saved():
    frontend = FrontEnd(kind="plp", rate=8000, cepstra=15, normalize="warp")
    assert {unpack(pack(frontend), FrontEnd, source="model")} == {frontend}
    assert frontend(speech(sound())).shape == (398, 48)


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "lpc"},
        {"rate": 44100},
        {"deltas": 3},
        {"normalize": "cmvn"},
        {"high_hz": 7600, "rate": 8000},
        {"low_hz": float("nan")},
        {"filters": 0},
        {"filters": 200},
        {"filters": 10**9},
        {"filters": 8, "cepstra": 4, "kind": "plp"},
        {"cepstra": 23},
        {"loudest_share": 0},
        {"scale": 0},
    ],
    ids=str,
)
def test_impossible_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        FrontEnd(**settings)
