import io
import os
import sys
import tracemalloc
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from voxkernel.audio import microphone
from voxkernel.audio.decode import read_audio
from voxkernel.audio.microphone import Microphone
from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest, MissingExtra, NoAudio, UnknownName, Unreadable
from voxkernel.frontend.endpoints import BANDS
from voxkernel.words.spotting import Segmenter


def segments(blocks):
    segmenter = Segmenter(BANDS, pause=0.8, longest=5)
    for block in blocks:
        yield from segmenter.feed(block)
    yield from segmenter.finish()


def script(voice, *parts):
    """Words, and numbers for seconds of quiet."""
    return np.concatenate([voice.samples(p, 4) if isinstance(p, str) else voice.quiet(p) for p in parts])


def heard(commands):
    return [command.word for command in commands]


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def endless_wav_header(rate):
    """As a recorder writes it, before it knows the length."""
    file = io.BytesIO()
    with wave.open(file, "wb") as header:
        header.setparams((1, 2, rate, 0, "NONE", ""))
    return file.getvalue()


def test_commands_and_their_times_from_the_first_sample_to_the_last(taught, voice):
    samples = script(voice, "water", 2, "music", 20, "coffee")
    commands = list(taught.listen("ana", (samples, 16000)))
    assert heard(commands) == ["water", "music", "coffee"]
    start = len(voice.samples("water", 4)) / 16000 + 2
    assert (
        start - 0.05
        < commands[1].start
        < commands[1].end
        < start + len(voice.samples("music", 4)) / 16000 + 0.05
    )


def test_the_pause_decides_whether_a_halting_word_is_whole(taught, voice):
    word = voice.samples("window", 4)
    stream = np.r_[voice.quiet(1), np.insert(word, len(word) // 2, voice.quiet(1.5)), voice.quiet(3)], 16000
    assert len(list(taught.listen("ana", stream, min_confidence=0))) == 2
    assert heard(taught.listen("ana", stream, pause=2)) == ["window"]


def test_talk_is_not_a_command_even_if_it_ends_in_one(taught, voice):
    sentences = [read_audio(voice.folder.parents[1] / f"cori-{n}.opus").samples for n in (1, 2, 3)]
    samples = np.concatenate([*sentences, script(voice, 0.2, "water", 2, "music", 2)])
    assert heard(taught.listen("ana", (samples, 16000))) == ["music"]


def test_a_word_is_heard_soon_after_the_room_gets_louder(taught, voice):
    samples = np.r_[np.zeros(160000), script(voice, 8, "water", 2)]
    assert heard(taught.listen("ana", (samples, 16000))) == ["water"]


def test_a_guard_lets_one_command_through_for_a_while(taught, voice):
    parts = ["water", 2, "coffee", 2, "music", 2, "water", 2, "coffee", 6, "window", 2]
    stream = script(voice, *parts), 16000
    assert heard(taught.listen("ana", stream, guard="coffee", guard_seconds=5)) == ["music"]
    assert heard(taught.listen("ana", stream, guard="coffee")) == ["music", "window"]


def test_a_held_vowel_is_found_in_a_humming_room(words, voice):
    words.teach("bo", {v: [voice.vowel(v, 1.0, seed) for seed in range(3)] for v in "ai"})
    samples = np.concatenate([voice.vowel(v, s, 9, margin=1.5)[0] for v, s in (("i", 3), ("a", 0.2))])
    hum = 0.01 * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / 16000)
    assert heard(words.listen("bo", (samples + hum, 16000))) == ["i", "a"]


def test_wrong_options_are_refused_before_any_sound_is_read(taught):
    with pytest.raises(UnknownName):
        taught.listen("ana", Microphone(), guard="computer")
    for options in {"pause": 800}, {"pause": float("nan")}, {"guard": "water", "guard_seconds": 0}:
        with pytest.raises(BadRequest):
            taught.listen("ana", Microphone(), **options)


def test_the_size_of_blocks_changes_nothing(voice):
    samples = script(voice, 0.5, "water", 1.5, "music", 1.5)
    found = [[(s.start, s.end) for s in segments(np.array_split(samples, blocks))] for blocks in (1, 7, 500)]
    assert len(found[0]) == 2 and found[0] == found[1] == found[2]


def test_memory_does_not_grow_with_the_stream(voice):
    blocks = [voice.samples("water", 4)] * 20 + [np.zeros(32000), voice.samples("music", 4), np.zeros(32000)]

    def peak(rounds):
        tracemalloc.start()
        count = sum(1 for _ in segments(islice(cycle(blocks), rounds * len(blocks))))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == rounds
        return most

    assert peak(1) * 1.2 > peak(8)


@pytest.mark.parametrize("raw", [False, True])
def test_a_pipe_is_answered_while_it_is_still_open(taught, voice, raw):
    reading, writing = os.pipe()
    with (
        ThreadPoolExecutor(1) as pool,
        os.fdopen(reading, "rb") as source,
        os.fdopen(writing, "wb") as recorder,
    ):
        commands = taught.listen("ana", Clip(source, rate=16000) if raw else source)
        recorder.write(b"" if raw else endless_wav_header(16000))
        for word in "water", "music":
            answer = pool.submit(next, commands)
            recorder.write(pcm(script(voice, 0.5, word, 0.8)))
            recorder.flush()
            assert answer.result(timeout=30).word == word


def test_ctrl_c_stops_a_pipe_that_is_waiting(taught, voice):
    class Interrupted(io.BytesIO):
        def seekable(self):
            return False

        def read1(self, size):
            if data := super().read1(size):
                return data
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(taught.listen("ana", Clip(Interrupted(pcm(voice.quiet(3))), rate=16000)))


def test_a_pipe_of_something_else_is_refused(taught):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as recorder:
        recorder.write(b"this is not audio\n" * 100)
    with os.fdopen(reading, "rb") as source, pytest.raises(Unreadable, match="--rate"):
        list(taught.listen("ana", source))


def test_a_microphone_is_followed_until_it_fails(taught, voice, monkeypatch):
    samples = soxr.resample(script(voice, 1, "water", 2), 16000, 48000)

    @contextmanager
    def input_stream(samplerate, blocksize, device, channels, callback):
        assert (samplerate, device, channels) == (48000, "USB", 1)
        for start in range(0, len(samples), blocksize):
            callback(samples[start : start + blocksize, None], blocksize, None, None)
        yield

    fake = SimpleNamespace(
        InputStream=input_stream,
        query_devices=lambda device, kind: {"default_samplerate": 48000.0},
        PortAudioError=OSError,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    monkeypatch.setattr(microphone, "_STALL_SECONDS", 0.01)
    commands = taught.listen("ana", Microphone("USB"))
    assert next(commands).word == "water"
    with pytest.raises(NoAudio, match="plugged in"):
        next(commands)


def test_without_the_extra_a_microphone_says_what_to_install(taught, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(MissingExtra, match=r"voxkernel\[microphone\]"):
        next(taught.listen("ana", Microphone()))
