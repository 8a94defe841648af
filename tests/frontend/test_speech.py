import runpy
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

from voxkernel.audio import decode
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend import runs
from voxkernel.frontend.speech import detect_speech, speech_pieces

RATE = 16_000
EXAMPLES = Path(str(files("voxkernel") / "examples"))
NONSPEECH = runpy.run_path(str(Path(__file__).parents[2] / "tools/nonspeech.py"))


@pytest.fixture(scope="module")
def voice():
    return read_audio(EXAMPLES / "john-1.opus").samples[:96_000]


def detect(samples, rate=RATE):
    return detect_speech(Recording(samples.astype(np.float32), rate))


def hiss(voice, snr_db, length=None):
    return np.random.default_rng(0).normal(size=length or len(voice)) * voice.std() * 10 ** (-snr_db / 20)


@pytest.mark.parametrize("length", [0, 1, 399, 400, 559, 560, 799, 801, 16_000])
def test_there_is_a_flag_for_each_whole_frame(voice, length):
    assert len(detect(voice[8000 : 8000 + length]).mask) == max(0, 1 + (length - 400) // 160)


@pytest.mark.parametrize("gain", [1e-4, 1e3])
def test_gain_changes_nothing(voice, gain):
    plain, scaled = detect(voice), detect(voice * gain)
    assert_array_equal(scaled.mask, plain.mask)
    assert scaled.quality.snr_db == pytest.approx(plain.quality.snr_db, abs=0.01)


@pytest.mark.parametrize("padding_db", [np.inf, 60, 20, 0])
def test_long_silence_or_hiss_around_speech_changes_nothing(voice, padding_db):
    noisy, padding = voice + hiss(voice, 30), hiss(voice, padding_db, 20 * RATE)
    plain, padded = detect(noisy), detect(np.r_[padding, noisy, padding])
    assert np.mean(padded.mask[2000:][: len(plain.mask)] != plain.mask) < 0.02
    assert padded.quality.seconds == pytest.approx(plain.quality.seconds, abs=0.1)
    assert padded.quality.snr_db == pytest.approx(plain.quality.snr_db, abs=0.5)


@pytest.mark.parametrize(("on", "period"), [(0.4, 0.6), (2, 3)])
def test_ringing_before_a_call_is_left_out(voice, on, period):
    t = np.arange(12 * RATE) / RATE
    ringing = 0.3 * (np.sin(2 * np.pi * 400 * t) + np.sin(2 * np.pi * 450 * t)) * (t % period < on)
    speech = detect(np.r_[ringing, voice])
    assert speech.mask[:1200].sum() < 10
    assert speech.quality.seconds == pytest.approx(detect(voice).quality.seconds, abs=0.5)


@pytest.mark.parametrize("snr_db", [5, 10, 15])
def test_noisy_speech_is_kept_and_its_snr_measured(voice, snr_db):
    quality = detect(voice + hiss(voice, snr_db)).quality
    assert quality.seconds > 2.5
    assert quality.snr_db == pytest.approx(snr_db + 4.5, abs=2)  # half of the hiss is above the band
    assert not quality.narrowband


@pytest.mark.parametrize("kind", NONSPEECH["KINDS"])
def test_non_speech_is_refused(kind, rng):
    for _ in range(6):
        assert detect(NONSPEECH["make"](kind, rng)).quality.seconds < 1


def test_the_refusal_tells_no_speech_from_too_little(voice):
    with pytest.raises(NoSpeech, match="no speech"):
        list(speech_pieces((hiss(voice, 0), RATE), min_seconds=1))
    for samples in (voice[:12_000], voice[8000:8100]):
        with pytest.raises(TooLittleSpeech, match=r"too short.*need 1 s"):
            list(speech_pieces((samples, RATE), min_seconds=1))


def test_only_pieces_with_speech_are_yielded_and_their_seconds_add(voice, monkeypatch):
    monkeypatch.setattr(decode, "PIECE_SECONDS", 6)
    assert len(list(speech_pieces((np.r_[voice, 0 * voice, voice], RATE), min_seconds=8))) == 2


def test_knocks_in_separate_pieces_do_not_add_up_to_speech(voice, monkeypatch):
    monkeypatch.setattr(decode, "PIECE_SECONDS", 2)
    knock = np.r_[hiss(voice, 0, 8000) * np.hanning(8000), np.zeros(24_000)]
    with pytest.raises((NoSpeech, TooLittleSpeech)):
        list(speech_pieces((np.tile(knock, 10), RATE), min_seconds=1))


@pytest.mark.parametrize("rate", [8000, 11_025])
@pytest.mark.parametrize("hiss_db", [np.inf, 45])
def test_a_band_limit_is_found_whatever_the_rate(voice, rate, hiss_db):
    limited = resample(resample(voice, RATE, rate), rate, RATE)
    assert detect(limited + hiss(limited, hiss_db)).quality.narrowband


def test_a_dull_microphone_is_not_narrowband(voice):
    assert not detect(signal.lfilter(*signal.butter(1, 500, fs=RATE), voice)).quality.narrowband


def test_samples_and_frames_are_computed_once(voice):
    speech, calls = detect(voice), []

    def frontend(given):
        calls.append(given)
        return np.zeros((1, 1))

    assert speech.frames(frontend) is speech.frames(frontend)
    assert calls == [speech]
    assert speech.samples(8000) is speech.samples(8000)
    assert len(speech.samples(8000)) == len(voice) // 2


def test_every_example_clip_holds_speech():
    sentences, words = list(EXAMPLES.glob("*.opus")), list(EXAMPLES.glob("words/*/*/*.opus"))
    assert (len(sentences), len(words)) == (15, 60)
    assert sum(path.stat().st_size for path in sentences + words) < 1_000_000
    for paths, seconds in ((sentences, 4), (words, 0.3)):
        assert min(detect_speech(read_audio(path)).quality.seconds for path in paths) > seconds


@pytest.mark.parametrize("folder", ["background", "eval-mic", "eval-phone"])
def test_three_seconds_of_real_speech_are_enough(shared, folder):
    for path in sorted((shared / "speech" / folder).glob("*/*"))[::40]:
        recording = read_audio(path)
        quality = detect(recording.samples[: 3 * recording.rate], recording.rate).quality
        assert quality.seconds >= 1, path
        assert quality.narrowband == (folder == "eval-phone"), path


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(1, 8))
def test_run_operations_match_morphology(flags, size):
    mask, line = np.array(flags), np.ones(size + 1, bool)
    assert_array_equal(runs.widen(mask, size, size), ndimage.binary_dilation(mask, np.ones(2 * size + 1)))
    assert_array_equal(runs.bridge(mask, size), ndimage.binary_closing(np.pad(mask, 20), line)[20:-20])
    assert_array_equal(runs.drop_short(mask, size + 1), ndimage.binary_opening(mask, line))
    assert np.diff(runs.find_runs(mask)).sum() == mask.sum()


@pytest.mark.parametrize("length", [1, 2, 7, 50])
def test_window_ranges_match_a_loop(rng, length):
    values = rng.normal(size=60)
    expected = [np.ptp(values[at : at + length]) for at in range(61 - length)]
    assert_allclose(runs.window_ranges(values, length), expected)
