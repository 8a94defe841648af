import io
import json
import queue
import socket
import threading
import uuid

import av
import numpy as np
import pytest
import soundfile

from examples.audiosocket import Bridge
from tools.voices import RATE, clip, prompts, wav, write
from voxkernel import errors
from voxkernel.audio.decoder import Decoder
from voxkernel.audio.resample import resample
from voxkernel.cli.app import main

FAR = 0.05  # the synthetic owners' clips are short


def pcm(samples):
    return np.int16(samples.clip(-1, 1) * 32767).tobytes()


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def recorded(samples, container, codec, **options):
    """As a browser's recorder writes it: with no way back to the header."""

    class Pipe(list):
        write = list.append

    with av.open(pipe := Pipe(), "w", container, options=options) as file:
        stream = file.add_stream(codec, 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(resample(samples, RATE, 48000)[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return b"".join(pipe)


def companded(samples, law):
    soundfile.write(file := io.BytesIO(), samples, RATE, law.upper(), format="RAW")
    return file.getvalue()


ENCODINGS = {
    "pcm": (pcm, {"rate": RATE}),
    "ulaw": (lambda x: companded(x, "ulaw"), {"format": "ulaw", "rate": RATE}),
    "alaw": (lambda x: companded(x, "alaw"), {"format": "alaw", "rate": RATE}),
    "wav": (wav, {}),
    "chromium": (lambda x: recorded(x, "webm", "libopus", live="1", cluster_time_limit="250"), {}),
    "firefox": (lambda x: recorded(x, "ogg", "libopus", page_duration="250000"), {}),
    "safari": (lambda x: recorded(x, "mp4", "aac", movflags="empty_moov", frag_duration="250000"), {}),
}


@pytest.mark.parametrize("kind", ENCODINGS)
def test_a_stream_is_decoded_as_it_comes(kind):
    (encode, options), samples = ENCODINGS[kind], clip("john-4")
    decoder, chunks = Decoder(RATE, **options), pieces(encode(samples), 333)
    early = [block for chunk in chunks[: len(chunks) // 2] for block in decoder.feed(chunk)]
    later = [block for chunk in chunks[len(chunks) // 2 :] for block in decoder.feed(chunk)]
    decoded = np.concatenate([*early, *later, *decoder.finish()])
    assert sum(map(len, early)) > 0.3 * len(samples)
    assert len(decoded) == pytest.approx(len(samples), abs=RATE / 10)
    likeness = max(np.corrcoef(samples[: RATE * 3], decoded[lag:][: RATE * 3])[0, 1] for lag in range(400))
    assert likeness > 0.95


@pytest.mark.parametrize("gains", [(1, -1), (0, 1)])
def test_a_streams_channels_are_never_mixed(gains):
    samples, decoder = clip("john-4")[RATE // 2 :], Decoder(RATE)
    decoded = np.concatenate([*decoder.feed(wav(np.outer(samples, gains))), *decoder.finish()])
    assert np.allclose(abs(decoded), abs(samples), atol=1e-4)


def test_a_decoder_refuses_nonsense_and_leaves_no_thread():
    with pytest.raises(errors.BadRequest, match="no format"):
        Decoder(RATE, format="morse")
    decoder = Decoder(RATE)
    with pytest.raises(errors.Unreadable):
        [*decoder.feed(b"this is not audio" * 99), *decoder.finish()]
    dropped = Decoder(RATE, rate=RATE)
    next(dropped.feed(bytes(10**6)))
    thread = dropped._thread
    del dropped
    thread.join(30)
    assert not thread.is_alive()


def run(service, name, samples, size=640, **options):
    with service.session(name, rate=RATE, **{"far": FAR} | options) as session:
        for chunk in pieces(pcm(samples), size):
            session.feed(chunk)
        return session.finish()


def attempts(service, name):
    return [x.outcome for x in service.speakers.audit(name) if x.verb == "verify"]


def test_an_owner_is_accepted_early_however_the_audio_is_cut(service, talk):
    samples, _ = talk("john-4", "john-5")
    states = [run(service, "john", samples, size, adapt=False, allow_repeats=True) for size in (641, 10**6)]
    assert states[0] and states[0] == states[1] and states[0].seconds < 6 and states[0].decision.far == FAR
    assert attempts(service, "john") == ["accepted"] * 2
    assert run(service, "john", samples).decision.reason == "replay"


def test_a_stranger_is_one_rejection_and_an_enrolment_is_a_replay(service, talk):
    state = run(service, "john", talk("cori-1", "cori-2")[0])
    assert not state and (state.event, state.decision.reason) == ("rejected", "other_voice")
    assert attempts(service, "john") == ["rejected"] and service.speakers.show("john").rejections == 1
    assert run(service, "john", clip("john-2")).decision.reason == "replay"


def test_neither_hanging_up_nor_open_sessions_outrun_the_lock(service):
    sessions = [service.session("john", rate=RATE) for _ in range(6)]
    speech = pcm(clip("cori-1")[: 3 * RATE])
    assert {session.feed(speech).event for session in sessions[:5]} == {"need_more_speech"}
    with pytest.raises(errors.Locked):
        sessions[5].feed(speech)
    for session in sessions:
        session.close()
    assert sorted(attempts(service, "john")) == ["locked", *["rejected"] * 5]
    with pytest.raises(errors.Locked):
        service.session("john", rate=RATE)


def test_an_acceptance_after_failed_looks_clears_the_count(service):
    state = run(service, "ljspeech", clip("ljspeech-4"))
    assert state and state.speech_seconds > 3 and service.speakers.show("ljspeech").rejections == 0


@pytest.mark.parametrize("seconds", [0, 2, 70])
def test_silence_is_no_attempt(service, seconds):
    with pytest.raises(errors.UnusableAudio):
        run(service, "john", np.zeros(seconds * RATE), 10**6)
    assert attempts(service, "john") == []


def test_watching_reports_another_talker_and_only_that(service, talk):
    options = {"watch": True, "allow_repeats": True}
    assert run(service, "john", talk("john-4", "john-5", "john-1")[0], 10**5, **options)
    samples, turns = talk("john-4", "john-5", "cori-1")
    state = run(service, "john", samples, 10**5, **options)
    assert not state and state.event == "talker_changed" and 0 < state.seconds - turns[2][0] < 5


def test_deleting_the_person_ends_their_sessions(service):
    watching, undecided = (service.session("john", rate=RATE, far=FAR, watch=True) for _ in range(2))
    assert watching.feed(pcm(clip("john-4"))) and not undecided.feed(pcm(clip("cori-1")[: 3 * RATE]))
    service.speakers.delete("john")
    undecided.close()
    with pytest.raises(errors.UnknownName):
        watching.feed(pcm(clip("john-5")))
    assert watching.done and not watching.state


def test_a_passphrase_is_judged_at_the_pause_after_it(service):
    words = "coffee", "window", "music"
    service.enroll("pat", [(prompts("john", words, take), RATE) for take in (1, 2, 3)], passphrase=True)
    said = np.pad(prompts("john", words, 4), (RATE, 4 * RATE))
    with service.session("pat", rate=RATE, far=FAR) as session:
        assert session.feed(pcm(said + np.random.default_rng(0).normal(0, 1e-4, len(said)))) and session.done


def test_the_command_verifies_live(store, talk, tmp_path, capsys):
    file = write(tmp_path / "call.wav", talk("john-4", "cori-1")[0])
    given = ["verify", "john", str(file), "--store", str(store), "--far", "5%", "--allow-repeats", "--json"]
    assert main([*given, "--live"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["accepted"] and "Need more speech" in printed.err
    assert main([*given, "--live", "--watch"]) == 1
    assert json.loads(capsys.readouterr().out.splitlines()[1])["event"] == "talker_changed"
    assert main([*given, "--watch"]) == main(["verify", "john"]) == 2


@pytest.mark.parametrize(
    ("number", "voice", "reason"),
    [(b"42", "john", None), (b"42", "cori", "other_voice"), (b"7", "john", "unknown_name")],
)
def test_the_telephone_bridge(service, talk, number, voice, reason):
    """A stand-in for Asterisk, after docs.asterisk.org/Configuration/Channel-Drivers/AudioSocket."""

    def line(*names):
        return resample(talk(*names)[0], RATE, 8000)

    def packet(kind, payload=b""):
        return bytes([kind]) + len(payload).to_bytes(2, "big") + payload

    service.enroll("42", [(line(f"john-{take}"), 8000) for take in (1, 2, 3)])
    call, results = uuid.uuid4(), queue.Queue()
    packets = [packet(0x01, call.bytes), packet(0x10, bytes(320))]
    packets += [packet(0x03, digit) for digit in pieces(number + b"#", 1)]
    if reason != "unknown_name":
        packets += [packet(0x10, frame) for frame in pieces(pcm(line(f"{voice}-4", f"{voice}-5")), 320)]
    with (
        Bridge(0, service, results.put) as bridge,
        socket.create_connection(bridge.server_address) as asterisk,
    ):
        threading.Thread(target=bridge.handle_request).start()
        asterisk.sendall(b"".join([*packets, packet(0x00)]))
        assert asterisk.recv(3) == b"\0\0\0"
        told = {"call": str(call), "name": number.decode(), "accepted": not reason, "reason": reason}
        assert results.get(timeout=60) == told
