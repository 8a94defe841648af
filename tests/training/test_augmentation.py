import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from voxkernel.audio.recording import Recording
from voxkernel.training.augmentation import codecs, noises, processing, rooms
from voxkernel.training.augmentation.conditions import Backgrounds, augment

CHANNELS = ["room", "noisy", "phone"]


def vowel(rate, seconds=1.0, pitch_hz=125):
    pulses = (np.arange(int(rate * seconds)) % (rate // pitch_hz) == 0).astype(float)
    for hz in (500, 1500, 2500):
        pulses = signal.lfilter([1], [1, -1.9 * np.cos(2 * np.pi * hz / rate), 0.95**2], pulses)
    return (0.3 * pulses / np.abs(pulses).max()).astype(np.float32)


def snr_db(clean, coded):
    return 10 * np.log10(np.sum(clean**2) / np.sum((coded - clean) ** 2))


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("length", [0, 2, 200, 9000])
def test_every_setup_gives_finite_audio_of_the_same_duration(channel, rate, length, rng):
    recording = Recording(rng.normal(0, 0.1, length).astype(np.float32), rate, sex="f")
    for setup in range(12):
        copy = augment(recording, channel, setup=setup, rng=rng)
        assert copy.rate in {"phone": {8000 if length else rate}, "any": {8000, 16000}}.get(channel, {rate})
        assert copy.sex == "f"
        assert copy.samples.dtype == np.float32
        assert copy.seconds == recording.seconds
        assert np.all(np.abs(copy.samples) < 1.5)


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_setup_fixes_the_sound_and_the_rng_the_noise(channel, rng):
    recording = Recording(rng.normal(0, 0.1, 32000).astype(np.float32), 16000)

    def copy(setup, seed):
        return augment(recording, channel, setup=setup, rng=np.random.default_rng(seed)).samples

    def distance(a, b):
        return np.std(np.log(signal.welch(a)[1] / signal.welch(b)[1]))

    assert_array_equal(copy(1, 0), copy(1, 0))
    assert not np.array_equal(copy(1, 0), copy(1, 1))
    assert distance(copy(1, 0), copy(1, 1)) < distance(copy(1, 0), copy(2, 0)) / 2


@pytest.mark.parametrize("rate", [8000, 16000])
def test_software_changes_the_sound_but_not_its_length_or_peak(rate):
    sound = vowel(rate) * np.hanning(rate).astype(np.float32)
    copies = [processing.process(sound, rate, np.random.default_rng(seed)) for seed in range(40)]
    assert len({each.tobytes() for each in copies}) > 30
    for changed in copies:
        assert changed.shape == sound.shape
        assert np.abs(changed).max() == pytest.approx(np.abs(sound).max())


def test_speed_raises_the_pitch_and_shortens_the_recording(rng):
    tone = Recording(np.sin(2 * np.pi * 400 * np.arange(20000) / 16000).astype(np.float32), 16000)
    faster = augment(tone, "clean", setup=0, rng=rng, speed=1.25)
    assert faster.seconds == 1.0
    assert np.abs(np.fft.rfft(faster.samples)).argmax() == 500


def test_a_room_has_the_asked_direct_ratio_and_decay(rng):
    response = rooms.room_response(16000, np.random.default_rng(1), rt60_s=0.5, direct_db=6)
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(6, abs=0.01)
    assert -36 < 10 * np.log10(np.sum(response[5000:6000] ** 2) / np.sum(response[1000:2000] ** 2)) < -28


def test_minimum_phase_recovers_a_minimum_phase_filter():
    taps = [1.0, -0.5, 0.2]
    assert_allclose(rooms.minimum_phase(np.abs(np.fft.rfft(taps, 256)))[:5], [*taps, 0, 0], atol=1e-6)


def test_convolve_matches_numpy(rng):
    samples, response = rng.normal(size=(2, 300)).astype(np.float32)
    assert_allclose(rooms.convolve(samples, response), np.convolve(samples, response)[:300], atol=1e-4)


@pytest.mark.parametrize("make", [noises.noise, noises.music])
def test_a_background_has_unit_power(make, rng):
    for setup in range(20):
        noise = make(5000, 8000, np.random.default_rng(setup), rng)
        assert np.mean(noise**2) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(("name", "least_db"), [("mu-law", 30), ("a-law", 30), ("mp3", 8), ("aac", 8)])
def test_a_codec_changes_the_speech_but_keeps_it_in_place(name, least_db):
    samples = vowel(16000)
    coded = codecs.transcode(samples, 16000, name, codecs.CODECS[name].bit_rates[-1])
    assert least_db < snr_db(samples, coded) < 45


def test_gsm_keeps_its_usual_signal_to_noise_ratio():
    assert 8 < snr_db(vowel(8000), codecs.gsm(vowel(8000))) < 30


@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_wide_family_gives_finite_audio_of_the_same_duration(rate, rng):
    recording, backgrounds = (
        Recording(vowel(rate, 0.4), rate),
        Backgrounds([vowel(16000, 0.1)], [vowel(16000)]),
    )
    copies = [
        augment(recording, "processed", setup=setup, rng=rng, backgrounds=backgrounds) for setup in range(150)
    ]
    assert {copy.seconds for copy in copies} == {0.4}
    assert {copy.rate for copy in copies} == {8000, 16000}
    assert all(0.05 < np.abs(copy.samples).max() < 2 for copy in copies)
