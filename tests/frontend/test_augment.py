import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal

from voxkernel.audio.recording import Recording
from voxkernel.frontend import codecs, noises, rooms
from voxkernel.frontend.augment import augment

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
        assert (copy.rate, copy.sex) == (8000 if channel == "phone" else rate, "f")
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


def test_speed_raises_the_pitch_and_shortens_the_recording(rng):
    tone = Recording(np.sin(2 * np.pi * 400 * np.arange(20000) / 16000).astype(np.float32), 16000)
    faster = augment(tone, "clean", setup=0, rng=rng, speed=1.25)
    assert faster.seconds == 1.0
    assert np.abs(np.fft.rfft(faster.samples)).argmax() == 500


def test_a_room_has_the_asked_direct_ratio_and_decay(rng):
    response = rooms.room_response(16000, rng, rt60_s=0.5, direct_db=6)
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(6, abs=0.01)
    assert -36 < 10 * np.log10(np.sum(response[5000:6000] ** 2) / np.sum(response[1000:2000] ** 2)) < -28


def test_minimum_phase_recovers_a_minimum_phase_filter():
    taps = [1.0, -0.5, 0.2]
    assert_allclose(rooms.minimum_phase(np.abs(np.fft.rfft(taps, 256)))[:5], [*taps, 0, 0], atol=1e-6)


def test_convolve_matches_numpy(rng):
    samples, response = rng.normal(size=(2, 300)).astype(np.float32)
    assert_allclose(rooms.convolve(samples, response), np.convolve(samples, response)[:300], atol=1e-4)


def test_noise_has_unit_power(rng):
    for setup in range(20):
        noise = noises.background(5000, 8000, np.ones(2), np.random.default_rng(setup), rng)
        assert np.mean(noise**2) == pytest.approx(1, rel=1e-4)


def test_codecs_keep_their_usual_signal_to_noise_ratios(rng):
    samples, hiss = vowel(8000), rng.normal(0, 0.1, 8000).astype(np.float32)
    assert 35 < snr_db(samples, codecs.mu_law(samples)) < 40
    assert 8 < snr_db(samples, codecs.pulse_codec(samples)) < 30
    assert snr_db(hiss, codecs.transform_codec(hiss, 8000, snr_db=15)) == pytest.approx(15, abs=0.5)


def test_the_lattice_is_the_linear_predictor_and_can_be_undone():
    frame = vowel(8000)[:160]
    reflections = codecs._coarse_reflections(frame[None])
    correlation = np.correlate(frame, frame, "full")[159:168].astype(float) * np.r_[1.0001, np.ones(8)]
    exact = [-linalg.solve_toeplitz(correlation[:n], correlation[1 : n + 1])[-1] for n in range(1, 9)]
    assert_allclose(reflections[0], exact, atol=0.06)
    predictor = np.ones(1)
    for k in reflections[0]:
        predictor = np.r_[predictor, 0] + k * np.r_[0, predictor[::-1]]
    residual = codecs._whiten(frame, reflections)
    assert_allclose(residual, signal.lfilter(predictor, 1, frame), atol=1e-6)
    assert_allclose(codecs._unwhiten(residual, reflections), frame, atol=1e-5)


def test_the_residual_coder_matches_plain_numpy(rng):
    residual = rng.normal(size=400).astype(np.float32)
    decoded = np.zeros(120)
    for target in residual.reshape(-1, 40):
        past = decoded[-120:][np.correlate(decoded[-120:], target).argmax() :][:40]
        gain = [0.1, 0.35, 0.65, 1.0][np.searchsorted([0.2, 0.5, 0.8], past @ target / (past @ past + 1e-20))]
        smooth = np.convolve(target - gain * past, codecs._THIRD_BAND, "same")
        grid = max((np.arange(13) * 3 + offset for offset in range(4)), key=lambda g: smooth[g] @ smooth[g])
        step, block = 0.265 * np.abs(smooth[grid]).max(), gain * past
        block[grid] += (np.floor(smooth[grid] / step) + 0.5) * step
        decoded = np.r_[decoded, block]
    assert_allclose(codecs._code_residual(residual), decoded[120:], atol=1e-4)
