import json
from contextlib import suppress

import numpy as np
import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

from tools.voices import clip

SESSION = "/v1/speakers/john/session"


def pcm(*names):
    return np.int16(np.concatenate([np.pad(clip(name), (0, 24000)) for name in names]) * 32767).tobytes()


def opened(client, path, **more):
    return connect(f"ws://{client.base_url.netloc.decode()}{path}", proxy=None, **more)


def converse(client, path, audio=b"", **options):
    """Every message that the server sends."""
    with opened(client, path) as socket:
        socket.send(json.dumps({"key": client.key, "rate": 16000} | options))
        events = [json.loads(socket.recv())]
        with suppress(ConnectionClosed):
            for at in range(0, len(audio), 20_001):
                socket.send(audio[at : at + 20_001])
            socket.send('{"end": true}')
        return events + remaining(socket)


def remaining(socket):
    events = []
    with pytest.raises(ConnectionClosed):
        while True:
            events.append(json.loads(socket.recv(60)))
    return events


def test_a_session_asks_for_more_decides_and_watches(client):
    events = converse(client, SESSION, pcm("john-4", "cori-1"), far=0.05, watch=True)
    kinds = list(dict.fromkeys(event["event"] for event in events))
    assert kinds == ["ready", "need_more_speech", "accepted", "talker_changed"]
    assert events[-2]["decision"]["score"] > events[-2]["decision"]["threshold"]
    assert [(x.outcome, x.caller) for x in client.service.speakers.audit("john") if x.verb == "verify"] == [
        ("accepted", "api-key")
    ]


def test_a_verify_only_key_sees_no_score_and_nothing_else(client):
    key = client.verify_only["Authorization"].split()[1]
    events = converse(client, SESSION, pcm("cori-1"), key=key)
    assert events[-1]["event"] == "rejected" and "score" not in json.dumps(events)
    for path, options in (SESSION, {"far": 0.5}), ("/v1/listen", {}), ("/v1/words/ana/listen", {}):
        assert [x["error"] for x in converse(client, path, key=key, **options)] == ["forbidden"]


def test_wrong_openings_are_refused_with_a_reason(client):
    cases = [
        (SESSION, {"key": "wrong"}, "unauthorized"),
        (SESSION, {"key": None}, "unauthorized"),
        (f"{SESSION}?key={client.key}", {}, "bad_request"),
        (SESSION, {"fra": 0.1}, "bad_request"),
        (SESSION, {"format": "morse"}, "bad_request"),
        ("/v1/speakers/a%2Fb/session", {}, "unknown_name"),
        ("/v1/listen", {"group": "none"}, "unknown_name"),
    ]
    for path, options, code in cases:
        [event] = converse(client, path, **options)
        assert event["error"] == code and client.key not in event["message"]


def test_sessions_are_limited_in_number_idleness_and_length(start):
    client = start(max_sessions=1, idle_seconds=2, session_seconds=5)
    with opened(client, SESSION, additional_headers={"Authorization": f"Bearer {client.key}"}) as idle:
        idle.send("{}")
        assert json.loads(idle.recv()) == {"event": "ready"}
        assert converse(client, SESSION)[0]["error"] == "busy"
        assert remaining(idle)[0]["error"] == "timeout"
    assert converse(client, "/v1/listen", bytes(2 * 16000 * 6))[-1]["error"] == "too_large"


def test_hanging_up_is_a_rejection(start):
    client = start(max_sessions=1)
    with opened(client, SESSION) as socket:
        socket.send(json.dumps({"key": client.key, "rate": 16000}))
        socket.send(pcm("cori-1")[: 2 * 16000 * 3])
        while json.loads(socket.recv()).get("speech_seconds", 0) < 2:
            pass
    while converse(client, "/v1/listen")[0].get("error") == "busy":
        pass
    assert client.service.speakers.audit("john")[-1].outcome == "rejected"


def test_listening_tells_turns_while_they_go_on_and_when_they_end(client):
    events = converse(client, "/v1/listen", pcm("john-4", "cori-1"), far=0.05)
    assert [x["speaker"] for x in events if x["event"] == "turn"] == ["john", "unknown-2"]
    assert events[1]["event"] == "speaking"


def test_a_timeline_comes_in_three_forms(start, wav):
    client, meeting = start(max_seconds=5), wav("john-4", 1, "cori-1", 1, "john-5")
    turns = client.upload("/v1/timeline", meeting, far=0.01).json()
    assert [(x["speaker"], x["enrolled"]) for x in turns] == [
        ("john", True),
        ("unknown-1", False),
        ("john", True),
    ]
    assert len(client.upload("/v1/timeline", meeting, output="rttm", start=7).text.splitlines()) == 2
    assert client.upload("/v1/timeline", meeting, output="png").content.startswith(b"\x89PNG")
