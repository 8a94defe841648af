import io

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from voxkernel.audio import decode
from voxkernel.audio.decode import read_audio, read_channels
from voxkernel.audio.recording import Clip
from voxkernel.audio.resample import resample
from voxkernel.errors import BadRequest, NeedsChannel


def matroska(*tracks):
    """A file with a sound track for each (16 kHz samples, rate, layout, starting second)."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as output:
        streams = [output.add_stream("pcm_f32le", rate=rate, layout=layout) for _, rate, layout, _ in tracks]
        for stream, (samples, rate, layout, start) in zip(streams, tracks, strict=True):
            if len(samples):
                values = resample(samples, 16_000, rate).repeat(av.AudioLayout(layout).nb_channels)
                frame = av.AudioFrame.from_ndarray(values[None], format="flt", layout=layout)
                frame.sample_rate, frame.pts = rate, start * rate
                output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def mono(samples):
    return samples, 16_000, "mono", 0


def test_tracks_of_two_talkers_need_a_channel(voice, other_voice):
    data = matroska(mono(voice), mono(other_voice))
    with pytest.raises(NeedsChannel, match="--channel 2"):
        read_audio(data)
    second = read_audio(Clip(data, 2))
    assert_array_equal(second.samples, other_voice)
    assert_array_equal(second.other_side, voice)
    with pytest.raises(BadRequest, match="it has 2"):
        read_audio(Clip(data, 3))


def test_one_voice_is_found_beside_its_copy_silence_or_an_empty_track(voice):
    for other in (voice / 4, 0 * voice, voice[:0]):
        assert_array_equal(read_audio(matroska(mono(other), mono(voice))).samples, voice)


def test_tracks_keep_their_times_whatever_their_rates_and_channels(voice, other_voice):
    data = matroska((voice, 48_000, "stereo", 0), (other_voice, 32_000, "mono", 2))
    with pytest.raises(NeedsChannel, match="track 1 is channels 1 to 2, track 2 is channel 3"):
        read_audio(data)
    assert_allclose(read_audio(Clip(data, 1)).samples, np.pad(voice, (0, 32_000)), atol=0.02)
    assert_allclose(read_audio(Clip(data, 3)).samples, np.pad(other_voice, (32_000, 0)), atol=0.02)


def test_each_distinct_channel_comes_once_with_its_number(voice, other_voice):
    audio = np.stack([0 * voice, voice, other_voice, -voice / 2]), 16_000
    [piece] = read_channels(audio)
    assert list(piece) == [2, 3]
    assert_array_equal(piece[3].samples, other_voice)
    assert [list(piece) for piece in read_channels(Clip(audio, 4))] == [[4]]
    assert [len(piece) for piece in read_channels((np.zeros((2, 16_000)), 16_000))] == [1]


def test_a_sound_keeps_its_channel_from_piece_to_piece(voice, other_voice, monkeypatch):
    monkeypatch.setattr(decode, "PIECE_SECONDS", 5)
    copies = np.stack([np.r_[voice, voice], np.r_[0.9 * voice, 1.1 * voice]])
    assert [list(piece) for piece in read_channels((copies, 16_000))] == [[1], [1]]
    turns = np.stack([np.r_[voice, other_voice / 10], np.r_[voice / 10, other_voice]])
    assert [list(piece) for piece in read_channels((turns, 16_000))] == [[1], [2]]
