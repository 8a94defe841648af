"""From WAV files to a speaker network's embeddings. BENCH_ONNX names the network, as `--onnx` would."""

import io
import os
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy.io import wavfile

from benchmarks import workload
from benchmarks.harness import Skip, compare
from tools import voices
from voxkernel.audio.decode import read_audio
from voxkernel.embedders.onnx import PRESETS, WINDOW_FRAMES, load_network
from voxkernel.frontend.speech import detect_speech


def run():
    if "BENCH_ONNX" not in os.environ:
        raise Skip("set BENCH_ONNX to a speaker network: FILE or hf:OWNER/REPO")
    import kaldi_native_fbank as knf
    import onnxruntime

    embedder = load_network(os.environ["BENCH_ONNX"])
    frontend = replace(PRESETS["3d-speaker"], frames="all")  # the peer keeps long silences too
    settings, options = onnxruntime.SessionOptions(), knf.FbankOptions()
    settings.intra_op_num_threads, options.frame_opts.dither, options.mel_opts.num_bins = 1, 0, 80
    session = onnxruntime.InferenceSession(embedder.network.tobytes(), settings)
    clips = [samples[: WINDOW_FRAMES * workload.RATE // 100] for samples in workload.clips()[:6]]
    files = [voices.wav(samples) for samples in clips]

    def plainly(data):
        fbank = knf.OnlineFbank(options)
        fbank.accept_waveform(workload.RATE, wavfile.read(io.BytesIO(data))[1] / 32768)
        fbank.input_finished()
        frames = np.array([fbank.get_frame(i) for i in range(fbank.num_frames_ready)])
        return session.run(None, {session.get_inputs()[0].name: (frames - frames.mean(axis=0))[None]})[0][0]

    yield compare(
        "WAV to neural embedding",
        "kaldi-native-fbank, onnxruntime",
        lambda: [plainly(file) for file in files],
        lambda: [embedder.embed(frontend(detect_speech(read_audio(file)))) for file in files],
        check=lambda found, expected: assert_allclose(found, expected, atol=1e-3),
        target=1,
    ).noting(sum(map(len, clips)) / workload.RATE)
