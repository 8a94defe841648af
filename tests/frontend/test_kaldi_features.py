"""The static features against two independent implementations."""

import shutil
import subprocess

import kaldi_native_fbank as knf
import kaldiio
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import wavfile
from scipy.signal import lfilter

from voxkernel.embedders.onnx import PRESETS
from voxkernel.frontend.cepstra import append_deltas
from voxkernel.frontend.pipeline import FrontEnd


def vowels(rate, seconds=6.2):
    """16-bit resonant noise with a changing level and an offset, longer than any block."""
    noise = np.random.default_rng(1).normal(size=int(rate * seconds))
    sound = lfilter([1], [1, -1.3, 0.85], noise) * (1.02 + np.sin(np.arange(len(noise)) * 9 / rate))
    return (np.round(sound * 800 + 300) / 32768).astype(np.float32)


def native(frontend, samples, scale, window):
    mfcc = frontend.kind == "mfcc"
    options = knf.MfccOptions() if mfcc else knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, frontend.rate
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = frontend.filters
    options.mel_opts.low_freq, options.mel_opts.high_freq = frontend.low_hz, frontend.high_hz or 0
    options.use_energy = frontend.energy
    if mfcc:
        options.num_ceps = frontend.cepstra + 1
    online = (knf.OnlineMfcc if mfcc else knf.OnlineFbank)(options)
    online.accept_waveform(frontend.rate, samples * scale)
    online.input_finished()
    rows = np.array([online.get_frame(i) for i in range(online.num_frames_ready)])
    return np.roll(rows, -1, axis=1) if frontend.energy else rows


@pytest.mark.parametrize(
    "frontend",
    [
        FrontEnd(),
        FrontEnd(filters=72, cepstra=48, window="hamming"),
        FrontEnd(rate=8000, low_hz=200, high_hz=3500, cepstra=19),
        FrontEnd(kind="fbank", filters=40),
    ],
)
def test_mfcc_and_fbank_match_kaldi_native_fbank(frontend):
    samples = vowels(frontend.rate)
    assert_allclose(frontend.static(samples), native(frontend, samples, 32768, frontend.window), atol=5e-3)


@pytest.mark.parametrize(
    ("name", "scale", "window"), [("wespeaker", 32768, "hamming"), ("3d-speaker", 1, "povey")]
)
def test_presets_match_their_toolkits_down_to_the_floor(name, scale, window):
    samples = vowels(16000)
    samples[8000:16000] = 0
    toolkit = FrontEnd(kind="fbank", filters=80, energy=False)
    assert_allclose(PRESETS[name].static(samples), native(toolkit, samples, scale, window), atol=5e-3)


@pytest.fixture
def kaldi(tmp_path, unavailable):
    def run(program, *arguments):
        if not shutil.which(program):
            unavailable(f"Kaldi's {program} is not on PATH")
        subprocess.run([program, *arguments, "ark:out.ark"], cwd=tmp_path, check=True, capture_output=True)
        return dict(kaldiio.load_ark(str(tmp_path / "out.ark")))["a"]

    return run


@pytest.mark.parametrize(
    ("kind", "rate", "filters", "cepstra", "extra"),
    [
        ("plp", 16000, 23, 12, []),
        ("plp", 16000, 23, 8, []),
        ("plp", 8000, 23, 15, ["--lpc-order=15"]),
        ("plp", 8000, 32, 20, ["--lpc-order=20"]),
        ("mfcc", 16000, 23, 12, []),
    ],
)
def test_cepstra_match_kaldis_programs(kaldi, tmp_path, kind, rate, filters, cepstra, extra):
    samples = vowels(rate)
    wavfile.write(tmp_path / "a.wav", rate, (samples * 32768).astype(np.int16))
    (tmp_path / "wav.scp").write_text("a a.wav\n")
    options = [f"--sample-frequency={rate}", f"--num-mel-bins={filters}", f"--num-ceps={cepstra + 1}"]
    expected = kaldi(f"compute-{kind}-feats", "--dither=0", *options, *extra, "scp:wav.scp")
    found = FrontEnd(kind=kind, rate=rate, filters=filters, cepstra=cepstra).static(samples)
    assert_allclose(found, np.roll(expected, -1, axis=1), atol=5e-4 if kind == "plp" else 5e-3)


@pytest.mark.parametrize("length", [1, 3, 50])
@pytest.mark.parametrize("order", [1, 2])
def test_deltas_match_kaldis_program(kaldi, tmp_path, rng, length, order):
    frames = rng.normal(size=(length, 4)).astype(np.float32)
    kaldiio.save_ark(str(tmp_path / "in.ark"), {"a": frames})
    expected = kaldi("add-deltas", f"--delta-order={order}", "ark:in.ark")
    assert_allclose(append_deltas(frames, order), expected, atol=1e-6)
