import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from voxkernel.audio.decode import read_audio
from voxkernel.audio.recording import Clip
from voxkernel.errors import NeedsChannel, Unreadable, UnusableAudio
from voxkernel.frontend.speech import speech_pieces
from voxkernel.system.model import load_model


def hear(audio):
    (speech,) = speech_pieces(audio, min_seconds=1.0)
    return speech


@pytest.fixture
def rows(shared):
    def expecting(expect):
        with (shared / "formats/expected.csv").open(encoding="utf-8") as file:
            table = list(csv.DictReader(file))
        assert {row["expect"] for row in table} == {"same", "narrowband", "needs-channel", "refuse"}
        return [(shared / "formats" / row["file"], row["cause"]) for row in table if row["expect"] == expect]

    return expecting


def test_every_wideband_format_is_heard_as_the_reference_is(rows, shared):
    reference = hear(shared / "formats/reference.wav")
    for path, cause in rows("same"):
        speech = hear(path)
        assert not speech.quality.narrowband, path
        assert speech.quality.seconds == pytest.approx(reference.quality.seconds, abs=0.1), path
        if "exact samples" in cause:
            assert_array_equal(speech.recording.samples, reference.recording.samples, str(path))


def test_every_wideband_format_gets_the_decision_of_the_reference(rows, shared):
    system, paths = load_model().system(), [path for path, _ in rows("same")]
    owner, stranger = (sorted((shared / "speech/eval-mic" / name).iterdir()) for name in ("1272", "1462"))
    voiceprints = [system.enroll([system.observe(path) for path in own[1:4]]) for own in (owner, stranger)]
    observations = [system.observe(path) for path in paths]
    for voiceprint, expected in zip(voiceprints, (True, False), strict=True):
        pairs = np.array([(0, at) for at in range(len(paths))])
        accepted = system.judge(system.measure([voiceprint], observations, pairs), far=0.1).accepted
        assert [path.name for path, one in zip(paths, accepted, strict=True) if one != expected] == []


def test_every_telephone_format_is_narrowband(rows):
    for path, _ in rows("narrowband"):
        speech = hear(path)
        assert (speech.recording.rate, speech.quality.narrowband) == (8000, True), path
        assert speech.quality.seconds > 2.5, path


def test_two_sides_need_a_channel(rows):
    for path, _ in rows("needs-channel"):
        with pytest.raises(NeedsChannel, match="--channel"):
            hear(path)
        first, second = (hear(Clip(path, channel)).recording for channel in (1, 2))
        assert_array_equal(first.other_side, second.samples)


def test_every_refusal_names_the_file_and_the_cause(rows):
    for path, cause in rows("refuse"):
        with pytest.raises(UnusableAudio) as refusal:
            hear(path)
        assert str(refusal.value).startswith(f"{path}: {cause.split(':')[0]}")


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "aac", {"video": True, "rate": 48_000, "layout": "5.1"}),
        ("matroska", "libopus", {"video": True, "rate": 48_000}),
        ("mpegts", "mp2", {"video": True, "rate": 48_000, "layout": "stereo"}),
        ("mpeg", "mp2", {"video": True, "rate": 48_000}),
        ("avi", "pcm_s16le", {"video": True}),
        ("wav", "pcm_s24le", {"rate": 96_000, "layout": "5.1"}),
        ("wav", "pcm_f64le", {"rate": 22_050}),
        ("wv", "wavpack", {"layout": "7.1"}),
        ("adts", "aac", {"rate": 44_100}),
        ("au", "pcm_s16be", {}),
    ],
)
def test_other_ordinary_files_are_read(encode, voice, container, codec, options):
    expected, speech = hear((voice, 16_000)), hear(encode(voice, container, codec, **options))
    assert speech.quality.seconds == pytest.approx(expected.quality.seconds, abs=0.2)
    assert not speech.quality.narrowband


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s24le"), ("flac", "flac"), ("mp3", "mp3"), ("webm", "libopus")]
)
def test_a_damaged_end_does_not_lose_the_recording(encode, voice, rng, container, codec):
    data = encode(voice, container, codec)
    for damaged in (data[:-1001], data[:-1000] + rng.bytes(1000)):
        assert read_audio(damaged).seconds > 4.5


def test_files_joined_end_to_end_may_change_rate_and_channels(encode, voice):
    joined = encode(voice, "adts", "aac", rate=44_100, layout="stereo") + encode(voice, "adts", "aac")
    assert read_audio(joined).seconds == pytest.approx(10, abs=0.3)


def test_tags_in_a_legacy_encoding_do_no_harm(encode, voice):
    data = encode(voice).replace(b"Lavf", b"Jos\xe9")
    assert b"Jos\xe9" in data
    assert len(read_audio(data).samples) == len(voice)


def shorten_sphere(pcm, coding, kind):
    """A SPHERE file in shorten version 2, each sample coded as its difference from the last."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value % (1 << bits), f"0{bits}b") if bits else "")

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    wave = b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data\0\0\0\0"
    bits = [long(value) for value in (kind, 1, 256, 0, 0, 0)]
    bits += [rice(9, 2), rice(len(wave), 5), *(rice(byte, 8) for byte in wave)]
    for block in np.diff(pcm, prepend=0).reshape(-1, 256).tolist():
        bits += [rice(1, 2), rice(9, 3), *(rice(2 * d if d >= 0 else -2 * d - 1, 10) for d in block)]
    text = "".join([*bits, rice(4, 2)])
    text += "0" * (-len(text) % 32)
    coding += ",embedded-shorten-v2.00"
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(pcm)}\nsample_rate -i 16000\n"
        f"sample_n_bytes -i 2\nsample_byte_format -s2 01\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\x02" + int(text, 2).to_bytes(len(text) // 8)


def test_shorten_sphere_is_exact_for_pcm_and_points_to_sph2pipe_for_mu_law(voice):
    pcm = np.round(voice[: 256 * 200] * 32768).astype(int)
    assert_array_equal(read_audio(shorten_sphere(pcm, "pcm", 5)).samples * 32768, pcm)
    with pytest.raises(Unreadable, match="sph2pipe"):
        read_audio(shorten_sphere(pcm, "ulaw", 8))
