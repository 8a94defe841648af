"""With the client that Home Assistant uses."""

import asyncio

import numpy as np
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info

from voxkernel.words.assist import Assist


def talk(words, *requests):
    """Each request's events go over a connection of their own. Returns the answer to each."""

    async def run():
        address = asyncio.Future()
        assist = Assist(words.listener("ana"), ["de"], lambda heard: None)
        server = asyncio.create_task(assist.serve("127.0.0.1", 0, lambda *given: address.set_result(given)))
        answers = []
        for events in requests:
            async with AsyncTcpClient(*await address) as client:
                for event in events:
                    await client.write_event(event.event())
                answers.append(await client.read_event())
        server.cancel()
        return answers

    return asyncio.run(asyncio.wait_for(run(), 120))


def utterance(samples, rate=16000, channels=1):
    pcm = np.repeat(soxr.resample(samples, 16000, rate) * 32767, channels).astype("<i2").tobytes()
    chunks = [AudioChunk(rate, 2, channels, pcm[at : at + 2048]) for at in range(0, len(pcm), 2048)]
    return [Transcribe(language="de"), AudioStart(rate, 2, channels), *chunks, AudioStop()]


def test_assist_hears_a_word_as_its_sentence(ana, voice):
    ana.set_sentence("ana", "water", "Küche an")
    ana.set_confirm("ana", "window", True)
    water, window = voice.samples("water", 4), voice.samples("window", 4)
    sounds = [water, voice.samples("music", 4), voice.vowel("i", 0.5, 0)[0], voice.quiet(1), window, window]
    info, *heard = talk(ana, [Describe()], *map(utterance, sounds), utterance(water, 48000, 2), [AudioStop()])
    assert Info.from_event(info).asr[0].models[0].languages == ["de"]
    assert [Transcript.from_event(x).text for x in heard] == [
        "Küche an",
        "music",
        "",
        "",
        "",
        "window",
        "Küche an",
        "",
    ]


def test_bad_audio_gets_an_error_and_the_server_goes_on(ana, voice):
    bad = [
        AudioChunk(0, 2, 1, b"ab"),
        AudioChunk(16000, 2, 1, b"abc"),
        AudioChunk(8000, 1, 1, bytes(500_000)),
    ]
    *errors, last = talk(ana, *([chunk] for chunk in bad), utterance(voice.samples("music", 4)))
    assert [each.data["code"] for each in errors] == ["bad_request", "bad_request", "too_large"]
    assert last.data["text"] == "music"
