import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import butter, lfilter

from voxkernel.audio import decode
from voxkernel.audio.decode import as_pair, read_audio
from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest, NeedsChannel


def hiss(voice, snr_db):
    return np.random.default_rng(0).normal(size=len(voice)) * voice.std() * 10 ** (-snr_db / 20)


@pytest.mark.parametrize(
    "second",
    [
        lambda x: 0 * x,
        lambda x: -0.5 * np.roll(x, 300),
        lambda x: 2 * x + hiss(x, 0),
        lambda x: hiss(x, -6),
    ],
    ids=["silent", "late and inverted", "louder but noisy", "loud hiss"],
)
def test_one_voice_comes_through_unharmed(voice, second):
    for channels in ([voice, second(voice)], [second(voice), voice]):
        assert_array_equal(read_audio((np.stack(channels), 16_000)).samples, voice)


@pytest.mark.parametrize(
    "sides",
    [
        lambda a, b: (a, b),
        lambda a, b: (a, 0.05 * b),
        lambda a, b: (a + hiss(a, 15), b + hiss(b, 15)),
        lambda a, b: (np.r_[a, 0.1 * b], np.r_[0.1 * a, b]),
        lambda a, b: (np.r_[a, a, 0 * b[:16_000]], np.r_[0 * a, 0 * a, b[:16_000]]),
    ],
    ids=["at once", "one quiet", "noisy", "in turn with crosstalk", "one brief"],
)
def test_two_talkers_are_never_mixed(voice, other_voice, sides):
    with pytest.raises(NeedsChannel, match="--channel 1 or --channel 2"):
        read_audio((np.stack(sides(voice, other_voice)), 16_000))


def test_a_subwoofer_is_neither_a_talker_nor_the_best_channel(voice):
    subwoofer = lfilter(*butter(4, 120, fs=16_000), 8 * voice)
    assert_array_equal(read_audio((np.stack([0 * voice, voice, subwoofer]), 16_000)).samples, voice)


def test_talkers_who_each_fill_a_whole_piece_are_noticed(voice, other_voice, monkeypatch):
    monkeypatch.setattr(decode, "PIECE_SECONDS", 5)
    with pytest.raises(NeedsChannel):
        read_audio((np.stack([np.r_[voice, 0 * voice], np.r_[0 * voice, other_voice]]), 16_000))


def test_choosing_one_of_two_keeps_the_other_side(voice, other_voice):
    recording = read_audio(Clip((np.stack([voice, other_voice]), 16_000), channel=2))
    assert_array_equal(recording.samples, other_voice)
    assert_array_equal(recording.other_side, voice)
    third = read_audio(Clip((np.stack([voice, voice, other_voice]), 16_000), channel=3))
    assert_array_equal(third.samples, other_voice)
    assert third.other_side is None


def test_a_channel_chosen_for_a_pair_spares_a_mono_recording(voice, other_voice):
    mono, call = (Clip((samples, 16_000), 2) for samples in (voice, np.stack([voice, other_voice])))
    with as_pair(mono, call) as pair:
        assert_array_equal([read_audio(one).samples for one in pair], [voice, other_voice])
    with as_pair(mono, mono) as pair, pytest.raises(BadRequest, match="no channel 2"):
        read_audio(pair[0])


@pytest.mark.parametrize("channel", [0, -1, 3, "A"])
def test_a_missing_channel_is_a_wrong_call(voice, channel):
    with pytest.raises(BadRequest, match="count from 1"):
        read_audio(Clip((np.stack([voice, voice]), 16_000), channel))
