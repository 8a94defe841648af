import io
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from voxkernel.audio import sound
from voxkernel.audio.decode import check_total_length, read_audio, rereadable
from voxkernel.audio.headerless import FORMATS
from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest, NoAudio, TooLarge, Unreadable


def raw(samples, subtype):
    """Bytes that libsndfile wrote, and what it reads back from them."""
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format="RAW")
    layout = {"samplerate": 8000, "channels": 1, "format": "RAW", "subtype": subtype}
    with soundfile.SoundFile(io.BytesIO(file.getvalue()), **layout) as again:
        return file.getvalue(), again.read(len(samples), "float32")


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate"),
    [
        ("ulaw", "ULAW", 8000),
        ("UL", "ULAW", 8000),
        ("alaw", "ALAW", 8000),
        ("sln", "PCM_16", 8000),
        ("sln16", "PCM_16", 16_000),
        ("vox", "VOX_ADPCM", 8000),
    ],
)
def test_a_suffix_gives_the_samples_that_libsndfile_does(voice, tmp_path, suffix, subtype, rate):
    data, expected = raw(voice, subtype)
    path = tmp_path / f"call.{suffix}"
    path.write_bytes(data)
    upload, pipe = Clip(data, name=path.name), SimpleNamespace(read=io.BytesIO(data).read)
    with rereadable(Clip(path, name="utterance-1")) as opened:
        for audio in (path, upload, opened, Clip(pipe, format=suffix)):
            recording = read_audio(audio)
            assert recording.rate == rate
            assert_allclose(recording.samples, expected, atol=1e-3 * (suffix == "vox"))
    stretch = read_audio(Clip(path, start=1.5, end=2)).samples
    assert_array_equal(stretch, recording.samples[rate * 3 // 2 : rate * 2])


@pytest.mark.parametrize(
    ("options", "subtype"),
    [
        ({"rate": 16_000}, "PCM_16"),
        ({"format": "pcm_s24le", "rate": 16_000}, "PCM_24"),
        ({"format": "f32le", "rate": 16_000}, "FLOAT"),
        ({"format": "audio/x-mulaw", "rate": 16_000}, "ULAW"),
        ({"format": "A-law", "rate": 16_000}, "ALAW"),
    ],
)
def test_a_format_and_a_rate_outrank_the_name(voice, options, subtype):
    data, expected = raw(voice, subtype)
    recording = read_audio(Clip(data, name="call.sln", **options))
    assert recording.rate == 16_000
    assert_array_equal(recording.samples, expected)


def test_g722_is_16_khz_whatever_rate_is_given(encode, voice):
    recording = read_audio(Clip(encode(voice, "g722", "g722"), format="G.722", rate=8000))
    delay = 22  # of its two filter banks
    assert recording.rate == 16_000
    assert np.corrcoef(recording.samples[delay : len(voice)], voice[:-delay])[0, 1] > 0.99


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [
        ("wav", "pcm_s16le", "call.ulaw"),
        ("flac", "flac", "call.sln"),
        ("ogg", "libopus", "call.vox"),
        ("mp4", "aac", "call"),
        ("webm", "libopus", "blob"),
        ("adts", "aac", "call.aac"),
    ],
)
def test_a_header_outranks_the_suffix_and_the_options(encode, voice, container, codec, name):
    data = encode(voice[:16_000], container, codec)
    expected = read_audio(data).samples
    for options in ({}, {"format": "alaw", "rate": 8000}):
        assert_array_equal(read_audio(Clip(data, name=name, **options)).samples, expected)


@pytest.mark.parametrize("format", ["ulaw", "sln", "g722", "vox", "g729"])
def test_bytes_may_be_cut_anywhere(format, rng):
    data = rng.bytes(400)

    def decoded(chunks):
        return np.concatenate([frame.to_ndarray()[0] for frame in FORMATS[format].frames(chunks, "call")])

    @given(st.lists(st.integers(0, 400), max_size=5).map(sorted))
    def check(cuts):
        chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, 400], strict=True)]
        assert_array_equal(decoded(chunks), decoded([data]))

    check()


@pytest.mark.parametrize(
    ("clip", "error", "words"),
    [
        (Clip(b"\1\2" * 999, name="call.raw"), Unreadable, "--format and --rate"),
        (Clip(b"\1\2" * 999, format="pcm"), BadRequest, "--rate 16000"),
        (Clip(b"\1\2" * 999, format="speex"), BadRequest, "no format 'speex'"),
        (Clip(b"\1\2" * 999, rate=8), BadRequest, "in Hz"),
        (Clip(b"\1\2" * 999, format="ulaw", channel=2), BadRequest, "no channel 2"),
        (Clip(b"\1\2" * 999, format="ulaw", start=9), NoAudio, "ends at 0.25"),
        (Clip(b"\1", format="sln"), NoAudio, "no audio"),
        (Clip(b'\x40\0\0\0\0\0\0\0{"__metadata__":', name="model.vox"), Unreadable, "a model"),
    ],
)
def test_what_cannot_be_read_says_why(clip, error, words):
    with pytest.raises(error, match=words):
        read_audio(clip)


def test_the_limits_of_length_hold(monkeypatch):
    with pytest.raises(TooLarge, match="one call takes"):
        check_total_length([Clip(bytes(80_000), name="call.ulaw")], 9)
    monkeypatch.setattr(sound, "MAX_HOURS", 9 / 3600)
    with pytest.raises(TooLarge, match="too long"):
        read_audio(Clip(bytes(40_000), format="vox"))
