import numpy as np
import pytest
import soxr

from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Recording
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend.endpoints import find_sound


def bursts(rng, *spans, floor=1e-3):
    """Three seconds of hiss, with a louder one for each (start, end, level)."""
    levels = np.full(48000, float(floor))
    for start, end, level in spans:
        levels[int(start * 16000) : int(end * 16000)] = level
    return (levels * rng.standard_normal(48000)).astype(np.float32)


def edges(samples, rate=16000):
    mask = find_sound(Recording(samples, rate)).mask
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)) / 100


@pytest.mark.parametrize(("floor", "gain"), [(1e-3, 1), (1e-3, 1e-3), (0, 1), (0.025, 1)])
def test_the_sound_is_found_and_the_pause_in_it_left_out(rng, floor, gain):
    samples = gain * bursts(rng, (0.5, 0.8, 0.1), (1.6, 2.0, 0.1), floor=floor)
    assert edges(samples) == pytest.approx([0.5, 0.8, 1.6, 2.0], abs=0.04)


def test_a_click_and_a_breath_that_stand_apart_are_left_out(rng):
    samples = bursts(rng, (0.2, 0.21, 0.3), (1.0, 1.5, 0.1), (2.3, 2.7, 0.004))
    assert edges(samples) == pytest.approx([1.0, 1.5], abs=0.04)


def test_a_steady_sound_is_kept_whole_unless_it_is_faint(rng):
    assert find_sound(Recording(bursts(rng, floor=0.05), 16000)).mask.all()
    for silence in bursts(rng), np.pad(bursts(rng), 8000), np.zeros(99, np.float32):
        with pytest.raises(NoSpeech):
            find_sound(Recording(silence, 16000))


def test_too_little_sound_is_refused_with_both_lengths(rng):
    with pytest.raises(TooLittleSpeech, match=r"found 0\.[01]\d s of sound, need 0\.15 s"):
        find_sound(Recording(bursts(rng, (1, 1.06, 0.1)), 16000), min_seconds=0.15)
    with pytest.raises(TooLittleSpeech):
        find_sound(Recording(bursts(rng, floor=0.1)[:100], 16000))


def test_telephone_audio_is_known_at_any_rate(rng):
    wide = bursts(rng, (1, 2, 0.1))
    narrow = soxr.resample(wide, 16000, 8000)
    recordings = (
        Recording(wide, 16000),
        Recording(narrow, 8000),
        Recording(soxr.resample(narrow, 1, 2), 16000),
    )
    assert [find_sound(recording).narrowband for recording in recordings] == [False, True, True]


def test_quiet_speech_is_sound_and_hiss_as_loud_is_not(shared):
    assert find_sound(read_audio(shared / "formats" / "quiet-40db.flac")).mask.sum() > 150
    with pytest.raises(NoSpeech):
        find_sound(read_audio(shared / "formats" / "refuse" / "faint-hiss.flac"))
