"""What is taken for the word in a recording, and for how many takes of it."""

import numpy as np
import pytest
from scipy.signal import correlate, lfilter

from voxkernel.audio.recording import Recording
from voxkernel.errors import NoSpeech, SeveralTakes, TooLittleSpeech
from voxkernel.frontend.endpoints import BANDS
from voxkernel.words.bursts import core
from voxkernel.words.finding import find_word
from voxkernel.words.phonetics import Convolution


def seconds(samples):
    return core(find_word(Recording(np.float32(samples), 16000), BANDS)).seconds


def breath(voice):
    return lfilter([1, -1], [1], voice.quiet(0.5)) * np.hanning(8000) * 300


def test_breaths_clicks_and_room_tone_are_left_out(voice):
    word, gap = voice.samples("water", 1), np.zeros(4000)
    busy = np.r_[np.zeros(30000), breath(voice), gap, word, gap, 9e3 * voice.quiet(0.01), np.zeros(30000)]
    assert seconds(busy + voice.quiet(9)[: len(busy)]) == pytest.approx(seconds(word), abs=0.08)


@pytest.mark.parametrize("quiet", [0, 1])
def test_a_deeper_quiet_around_a_noisy_recording_does_not_make_its_noise_a_word(voice, quiet):
    noisy = np.pad(voice.samples("water", 1), 5000)
    noisy += 60 * voice.quiet(3)[: len(noisy)]
    margin = quiet * voice.quiet(0.6)
    assert seconds(np.r_[margin, noisy, margin]) == pytest.approx(seconds(noisy), abs=0.08)


@pytest.mark.parametrize("level", [1, 30, 1000])
@pytest.mark.parametrize("room", ["hiss", "rumble", "hum", "click"])
def test_a_room_alone_is_not_taught(words, voice, room, level):
    noise = voice.quiet(3)
    noise = {
        "hiss": noise,
        "rumble": lfilter([0.2], [1, -0.98], noise),
        "hum": noise / 5 + sum(2e-4 / n * np.sin(np.pi * n * np.arange(48000) / 160) for n in (1, 2, 3)),
        "click": noise * np.where(np.arange(48000) // 80 == 300, 8, 1),
    }[room]
    with pytest.raises(NoSpeech):
        words.teach("bo", {"water": [(level * noise, 16000)]})


def test_a_shout_and_a_very_short_sound_are_words(taught, voice):
    shout = np.clip(60 * voice.samples("water", 4), -1, 1), 16000
    assert taught.recognize("ana", shout, forced=True).word == "water"
    assert taught.recognize("ana", voice.vowel("a", 0.06, 0), forced=True).seconds < 0.15
    with pytest.raises(TooLittleSpeech, match="whole recording"):
        taught.recognize("ana", voice.vowel("a", 0.02, 0, margin=0))


def in_turn(voice, *sounds, pause=0.8):
    return np.concatenate([part for sound in sounds for part in (sound, voice.quiet(pause))]), 16000


def test_several_takes_in_a_file_become_several_takes(words, voice):
    file = in_turn(voice, *(voice.samples("water", take) for take in (1, 2, 3)))
    assert [each.take for each in words.teach("bo", {"water": [file]}).added] == [1, 2, 3]
    assert words.recognize("bo", voice.path("water", 4)).word == "water"
    assert not words.teach("bo", {"water": [file]}).added


def test_a_halting_phrase_is_one_take_and_a_mixture_is_refused(words, voice):
    water, music = voice.samples("water", 1), voice.samples("music", 1)
    assert len(words.teach("bo", {"both": [in_turn(voice, water, music)]}).added) == 1
    with pytest.raises(SeveralTakes, match="one take at a time"):
        words.teach("bo", {"water": [in_turn(voice, water, music, voice.samples("water", 2))]})


def test_a_repeat_is_passed_over_but_another_word_is_not(taught, voice):
    water = voice.samples("water", 4)
    assert taught.recognize("ana", in_turn(voice, voice.samples("water", 5), water)).word == "water"
    assert taught.recognize("ana", in_turn(voice, voice.samples("music", 5), water)).word is None


@pytest.mark.parametrize(("frames", "dilation", "stride"), [(1, 1, 2), (8, 1, 2), (9, 3, 1)])
def test_a_convolution_is_a_correlation(rng, frames, dilation, stride):
    inputs, weights, bias = rng.random((frames, 4), np.float32), rng.random((3, 4, 2)), rng.random(2)
    spaced = np.zeros((2 * dilation + 1, 4, 2))
    spaced[::dilation] = weights
    padded = np.pad(inputs, ((dilation, dilation), (0, 0)))
    expected = np.hstack([correlate(padded, spaced[:, :, unit], "valid") for unit in range(2)]) + bias
    assert Convolution(weights, bias, dilation, stride)(inputs) == pytest.approx(expected[::stride], rel=1e-4)
