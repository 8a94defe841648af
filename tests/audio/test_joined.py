import io
import wave
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from voxkernel.audio import joined
from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Clip
from voxkernel.errors import NoAudio, TooLarge


def wav(pcm, rate=16_000):
    file = io.BytesIO()
    with wave.open(file, "wb") as output:
        output.setparams((1, 2, rate, 0, "NONE", ""))
        output.writeframes(pcm.tobytes())
    return file.getvalue()


def with_lengths(data, length):
    return data[:4] + length + data[8:40] + length + data[44:]


WRITERS = {
    "true lengths": lambda data: data,
    "lengths of 0": lambda data: with_lengths(data, bytes(4)),
    "endless lengths": lambda data: with_lengths(data, b"\xff" * 4),
    "a tag after each": lambda data: data + b"TAG" + b"x" * 125,
    "a line break after each": lambda data: data + b"\n",
}


@pytest.fixture(scope="module")
def pcm(voice):
    return np.round(voice[:32_000] * 32768).astype("<i2")


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_wav_chunks_are_the_samples_of_the_whole(pcm, writer):
    @given(st.lists(st.integers(1, len(pcm) - 1), min_size=1, max_size=6, unique=True).map(sorted))
    def check(cuts):
        data = b"".join(writer(wav(pcm[start:end])) for start, end in pairwise([0, *cuts, len(pcm)]))
        assert_array_equal(read_audio(data).samples * 32768, pcm)
        assert_array_equal(read_audio(Clip(data, start=1.25)).samples * 32768, pcm[20_000:])

    check()


def test_chunks_may_be_empty_cut_short_or_coded_differently(encode, voice, pcm):
    other = encode(voice[:16_000], "wav", "pcm_mulaw", rate=8000, layout="stereo")
    data = wav(pcm[:0]) + wav(pcm) + other + wav(pcm)[:-32_001]
    assert read_audio(data).seconds == pytest.approx(4, abs=0.001)
    with pytest.raises(NoAudio):
        read_audio(wav(pcm[:0]) * 3)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("aiff", "pcm_s16be"),
        ("w64", "pcm_s16le"),
        ("mp4", "aac"),
        ("webm", "libopus"),
        ("ogg", "libopus"),
        ("flac", "flac"),
        ("mp3", "mp3"),
    ],
)
def test_other_joined_files_are_heard_whole(encode, voice, container, codec):
    assert read_audio(encode(voice[:32_000], container, codec) * 3).seconds == pytest.approx(6, abs=0.3)


def test_too_many_chunks_are_refused(pcm, monkeypatch):
    monkeypatch.setattr(joined, "MAX_JOINED_WAVS", 4)
    monkeypatch.setattr(joined, "MAX_PARTS", 2)
    for data in (wav(pcm) * 5, wav(pcm) + wav(pcm, 8000) + wav(pcm)):
        with pytest.raises(TooLarge, match="Save it as one file"):
            read_audio(data)
