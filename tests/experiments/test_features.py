import wave

import kaldi_native_fbank as knf
import kaldiio
import numpy as np
import pytest

from voxkernel.audio import decode
from voxkernel.cli.app import main
from voxkernel.errors import BadList, BadRequest, UnusableAudio
from voxkernel.experiments.features import export_features, kaldi_features
from voxkernel.system.model import load_model


def write_wav(path, samples, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


@pytest.fixture
def samples(rng):
    return rng.integers(-3000, 3000, 40_000).astype(np.int16)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_mfcc_are_kaldis_defaults_in_kaldis_order(tmp_path, samples, rate):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    peer = knf.OnlineMfcc(options)
    peer.accept_waveform(rate, samples.tolist())
    path = write_wav(tmp_path / "a.wav", samples, rate)
    assert main(["features", str(path), "-o", str(tmp_path / "out.ark"), "--kind", "mfcc"]) == 0
    [(key, features)] = kaldiio.load_ark(str(tmp_path / "out.ark"))
    assert key == "a"
    np.testing.assert_allclose(features, [peer.get_frame(n) for n in range(peer.num_frames_ready)], atol=2e-3)


def test_frames_run_on_across_the_pieces_of_a_long_file(samples, monkeypatch):
    whole = kaldi_features((samples, 16000), "plp")
    monkeypatch.setattr(decode, "PIECE_SECONDS", 1)
    np.testing.assert_allclose(kaldi_features((samples, 16000), "plp"), whole, atol=1e-4)


def test_a_channel_can_be_chosen(tmp_path, samples):
    path = write_wav(tmp_path / "call.wav", np.column_stack([samples, samples[::-1]]))
    export_features(path, tmp_path / "out.npz", kind="plp", channel=2)
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_allclose(saved["call"], kaldi_features((samples[::-1], 16000), "plp"), atol=1e-4)


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["a/my take.wav", "b/é.wav"], ["my_take", "é"]),
        (["a/1.wav", "b/1.wav"], ["a-1", "b-1"]),
        (["1.wav", "1.wave"], ["1.wav", "1.wave"]),
        (["a b.wav", "a_b.wav"], ["a_b-1", "a_b-2"]),
    ],
)
def test_keys_are_unique_and_valid_in_an_ark(tmp_path, samples, names, keys):
    for name in names:
        write_wav(tmp_path / "audio" / name, samples)
    export_features(tmp_path / "audio", tmp_path / "out.ark", kind="plp", jobs=2)
    assert [key for key, _ in kaldiio.load_ark(str(tmp_path / "out.ark"))] == keys


def test_unusable_files_are_all_named_and_the_old_output_stays(tmp_path, samples):
    files = [write_wav(tmp_path / "good.wav", samples), write_wav(tmp_path / "tiny.wav", samples[:99])]
    files.append(tmp_path / "text.wav")
    files[2].write_text("not audio")
    output = tmp_path / "out.npz"
    output.write_text("old")
    with pytest.raises(UnusableAudio, match=r"(?s)tiny\.wav.*text\.wav"):
        export_features(files, output, kind="mfcc")
    assert output.read_text() == "old"
    shapes, skipped = export_features(files, output, kind="mfcc", skip_unusable=True)
    assert (shapes, len(skipped)) == ({"good": (248, 13)}, 2)


def test_a_wrong_call_is_refused_before_any_work(tmp_path):
    with pytest.raises(BadList, match="2 faults"):
        export_features([tmp_path / "a.wav", tmp_path / "b.wav"], tmp_path / "out.ark", kind="plp")
    with pytest.raises(BadRequest, match="cannot tell the format"):
        export_features([tmp_path], tmp_path / "out.txt", kind="plp")
    with pytest.raises(BadRequest, match="cannot be a key"):
        export_features({"a b": b""}, tmp_path / "out.ark", kind="plp")


def test_frames_and_vectors_are_the_models_own(tmp_path, shared):
    clip, extractor = shared / "speech/eval-mic/1272/1272-128104-0000.opus", load_model().system().extractor
    for kind, expected in ("frames", extractor.frames(clip)), ("vector", extractor.vector(clip)):
        export_features({"x": clip}, tmp_path / "out.ark", kind=kind)
        np.testing.assert_allclose(
            dict(kaldiio.load_ark(str(tmp_path / "out.ark")))["x"], expected, atol=1e-4
        )


def test_any_corpus_is_taken_with_its_own_ids_channels_and_times(tmp_path, samples):
    call = write_wav(tmp_path / "audio/call.wav", np.column_stack([samples, samples[::-1]]))
    (kaldi := tmp_path / "data").mkdir()
    (kaldi / "wav.scp").write_text(f"call {call}\n")
    (kaldi / "segments").write_text("ann-1 call 0 1 0\nbob-1 call 1 2 1\n")
    (kaldi / "utt2spk").write_text("ann-1 ann\nbob-1 bob\n")
    rows = "audio/call.wav,ann,1,0,1,ann-1\naudio/call.wav,bob,2,1,2,bob-1\n"
    (tmp_path / "manifest.csv").write_text(f"path,speaker,channel,start,end,utterance\n{rows}")
    expected = kaldi_features((samples[::-1][16000:32000], 16000), "mfcc")
    for corpus in kaldi, kaldi / "wav.scp", tmp_path / "manifest.csv", tmp_path:
        export_features(corpus, tmp_path / "out.npz", kind="mfcc")
        with np.load(tmp_path / "out.npz") as saved:
            assert list(saved) == ["ann-1", "bob-1"]
            np.testing.assert_allclose(saved["bob-1"], expected, atol=1e-3)
