import io
import tracemalloc

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from voxkernel.audio import decode, sound
from voxkernel.audio.decode import read_audio, read_pieces
from voxkernel.audio.resample import resample
from voxkernel.errors import TooLarge, Unreadable


def silence(hours):
    """A few bytes for each eight seconds of FLAC, in a live stream whose header gives no length."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska", options={"live": "1"}) as output:
        stream = output.add_stream("flac", rate=8000, layout="mono", options={"frame_size": "64000"})
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 64_000), np.int16), format="s16", layout="mono")
        frame.sample_rate, frame.pts = 8000, 0
        first = (stream.encode(frame) + stream.encode(None))[0]
        for number in range(round(hours * 450)):
            packet = av.Packet(bytes(first))
            packet.stream, packet.time_base, packet.duration = stream, first.time_base, first.duration
            packet.pts = packet.dts = number * first.duration
            output.mux(packet)
    return file.getvalue()


def test_a_small_file_that_expands_to_days_is_refused_before_its_first_piece():
    data = silence(48)
    assert len(data) < 2**20
    with pytest.raises(TooLarge, match="6 hours"):
        next(read_pieces(data))


def test_three_hours_are_read_in_constant_memory():
    data = silence(3)
    tracemalloc.start()
    try:
        seconds = [piece.seconds for piece in read_pieces(data)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(seconds) == 3 * 3600
    assert max(seconds) <= 360
    assert peak < 100 * 2**20  # all of it would take 330 MiB


def test_pieces_join_without_a_seam(voice, monkeypatch):
    monkeypatch.setattr(decode, "PIECE_SECONDS", 30)
    samples = np.tile(voice, 40)
    assert len(list(read_pieces((samples, 22_050)))) == 5
    assert_allclose(read_audio((samples, 22_050)).samples, resample(samples, 22_050, 16_000), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "rate", "error", "words"),
    [
        ((1000, 33), 16_000, TooLarge, "channels"),
        ((1000,), 768_000, TooLarge, "sample rate"),
        ((1000,), 16, Unreadable, "in Hz"),
        ((7 * 3600 * 8000,), 8000, TooLarge, "too long"),
        ((3600 * 384_000, 8), 384_000, TooLarge, "too long"),
    ],
)
def test_each_limit_is_named(shape, rate, error, words):
    with pytest.raises(error, match=words):
        read_audio((np.broadcast_to(np.int16(0), shape), rate))


def test_an_endless_stream_stops_at_the_size_limit(monkeypatch):
    class Endless:
        read = staticmethod(bytes)

    monkeypatch.setattr(sound, "MAX_BYTES", 2**22)
    with pytest.raises(TooLarge, match="too large"):
        read_audio(Endless())
