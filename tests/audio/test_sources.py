import contextlib
import io
import socket
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from voxkernel.audio.decode import as_clip, read_audio
from voxkernel.audio.recording import Clip, Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import BadRequest, Clipped, InvalidSamples, NoAudio, UnusableAudio


def test_a_path_bytes_and_streams_give_the_same_samples(encode, voice, tmp_path):
    data = encode(voice, "mp4", "aac")  # its index is at the end
    path = tmp_path / "concat:memo 1.m4a"
    path.write_bytes(data)
    just_written, pipe = io.BytesIO(), SimpleNamespace(read=io.BytesIO(data).read)
    just_written.write(data)
    for source in (path, str(path), just_written, just_written, pipe):
        assert_array_equal(read_audio(source).samples, read_audio(data).samples)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float64),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**15).astype(">i2"),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 2**15).astype(np.int64),
        lambda x: x * 2**15,
        lambda x: np.round(x * 128 + 128).astype(np.uint8),
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], axis=1),
        lambda x: x[None, None],
    ],
)
def test_arrays_of_any_type_and_axis_order(voice, convert):
    assert_allclose(read_audio((convert(voice), 16_000)).samples, voice, atol=0.004)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (np.zeros(100), "sample rate"),
        ((16_000, np.zeros(100)), r"\(samples, rate\)"),
        ((np.zeros(100), None), r"\(samples, rate\)"),
        ((np.zeros((9, 9, 9)), 16_000), "shape"),
        ((np.zeros(100, complex), 16_000), "complex"),
        ("no/such.wav", "no such file"),
        (".", "folder"),
        (io.StringIO("RIFF"), "'rb'"),
        (Clip((np.zeros(100), 16_000), start=2, end=1), "cannot take"),
        (Clip((np.zeros(100), 16_000), start=float("nan")), "cannot take"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(source, words):
    with pytest.raises(BadRequest, match=words):
        read_audio(source)


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), ("aiff", "pcm_s16be"), ("mp3", "mp3")]
)
def test_an_excerpt_is_the_same_samples_as_a_slice(encode, voice, container, codec):
    data = encode(voice, container, codec)
    whole = read_audio(data).samples
    assert_array_equal(read_audio(Clip(data, start=2.345, end=4)).samples, whole[37_520:64_000])
    assert_array_equal(read_audio(Clip(data, start=3, end=99)).samples, whole[48_000:])
    with pytest.raises(NoAudio, match="ends at 5"):
        read_audio(Clip(data, start=6))


def test_what_is_known_about_a_clip_reaches_the_recording(voice, other_voice):
    recording = Recording(voice, 16_000, "call", other_voice, "phone", "m")
    again = read_audio(as_clip(recording))
    assert (again.source, again.condition, again.sex) == ("call", "phone", "m")
    assert_array_equal(again.other_side, other_voice)
    assert as_clip(Clip("a.wav", 2), 1).channel == as_clip("a.wav", 2).channel == 2


@pytest.mark.parametrize("rate", [8000, 11_025, 44_100])
def test_resampling_keeps_a_tone_in_time_and_in_tune(rate):
    def tone(at):
        return np.sin(2 * np.pi * 440 * np.arange(at) / at).astype(np.float32)

    assert_allclose(resample(tone(rate), rate, 16_000)[500:-500], tone(16_000)[500:-500], atol=1e-3)


def test_heavy_clipping_is_refused_even_if_turned_down_padded_or_compressed(encode, voice):
    ruined = np.clip(voice * 60, -1, 1)
    for source in (
        (ruined / 2, 16_000),
        (np.pad(ruined, 500_000), 16_000),
        encode(ruined, "mp3", "mp3", rate=48_000),
    ):
        with pytest.raises(Clipped):
            read_audio(source)
    assert read_audio((np.clip(voice * 5, -1, 1), 16_000)).seconds == 5
    assert read_audio(Clip((np.stack([voice, ruined]), 16_000), channel=1)).seconds == 5


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_one_invalid_sample_is_refused(voice, value):
    with pytest.raises(InvalidSamples):
        read_audio((np.append(voice.astype(float), value), 16_000))


def test_a_playlist_opens_no_other_file_or_address(encode, voice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.wav").write_bytes(encode(voice))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("secret.wav", f"http://127.0.0.1:{server.getsockname()[1]}/secret.wav"):
            for script in (
                f"ffconcat version 1.0\nfile '{target}'\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n#EXT-X-ENDLIST\n",
            ):
                for name in ("memo.wav", "memo.m3u8"):
                    (tmp_path / name).write_text(script)
                    with pytest.raises(UnusableAudio, match="unreadable"):
                        read_audio(name)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), ("ogg", "libopus"), ("mp4", "aac")]
)
def test_a_corrupt_file_is_read_or_refused_by_name(encode, voice, container, codec):
    data = encode(voice[:8000], container, codec)

    @given(st.dictionaries(st.integers(-600, 120), st.integers(0, 255), max_size=6), st.integers(0, 2000))
    def check(changes, lost):
        damaged = bytearray(data)
        for at, value in changes.items():
            damaged[at] = value
        with contextlib.suppress(UnusableAudio):
            assert np.isfinite(read_audio(bytes(damaged[: len(data) - lost])).samples).all()

    check()
