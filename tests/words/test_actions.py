import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from voxkernel import Service
from voxkernel.errors import BadRequest, StaleVersion
from voxkernel.service import recent
from voxkernel.words import actions
from voxkernel.words.actions import Program, Webhook

WRITE = "import sys; open(sys.argv[1], 'a').write(repr(sys.argv[2:]))"


@pytest.fixture
def say(ana, voice):
    """Listen to these words, and numbers for more seconds of quiet."""

    def say(*parts, **options):
        sounds = [
            np.r_[voice.samples(p, 4), voice.quiet(1.2)] if isinstance(p, str) else voice.quiet(p)
            for p in parts
        ]
        return [command.word for command in ana.listen("ana", (np.concatenate(sounds), 16000), **options)]

    return say


@pytest.fixture
def hook():
    """A server whose answer's status is the request's path."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(int(self.path[1:4]))
            self.send_header("Location", "/200")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_program_gets_its_arguments_as_they_are(ana, say, tmp_path):
    ana.set_action(
        "ana", "water", Program([sys.executable, "-c", WRITE, tmp_path / "log", "$HOME; a b", "*"])
    )
    assert say("water", act=False) == ["water"] and not (tmp_path / "log").exists()
    assert say("music", "water") == ["music", "water"]
    assert (tmp_path / "log").read_text() == repr(["$HOME; a b", "*"])


def test_a_webhook_is_told_the_command(ana, say, hook):
    ana.set_sentence("ana", "water", " Water,\nplease. ")
    ana.set_action("ana", "water", Webhook(f"{hook.url}/204"))
    say("water")
    assert [(x["user"], x["word"], x["sentence"]) for x in hook.posts] == [("ana", "water", "Water, please.")]


def test_failures_are_reported_and_listening_goes_on(ana, say, hook):
    ana.set_action("ana", "water", Program([sys.executable, "-c", "raise SystemExit(7)"]))
    ana.set_action("ana", "music", Webhook(f"{hook.url}/500secret"))
    ana.set_action("ana", "window", Webhook(f"{hook.url}/307"))
    failures = []
    assert len(say("water", "music", "window", "coffee", on_failure=failures.append)) == 4
    assert [str(each).split()[-1] for each in failures] == ["7.", "500.", "307."]
    assert len(hook.posts) == 2 and "secret" not in str(failures)


def test_a_sentence_reaches_the_voice_as_input_not_as_an_option(ana, say, tmp_path, monkeypatch):
    ana.set_sentence("ana", "water", "--help ماء")
    copy = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
    monkeypatch.setattr(actions, "_VOICE", (sys.executable, "-c", copy, tmp_path / "said"))
    say("water", speak=True)
    assert (tmp_path / "said").read_text(encoding="utf-8") == "--help ماء"
    monkeypatch.setattr(actions, "_VOICE", (str(tmp_path / "missing"),))
    failures = []
    assert say("water", "music", speak=True, on_failure=failures.append) == ["water", "music"]
    assert ["not spoken" in str(each) for each in failures] == [True]


@pytest.mark.parametrize(
    "action",
    [
        Program([]),
        Program("ls -l"),
        Program(["no-such-program-here"]),
        *map(
            Webhook, ["ftp://127.0.0.1/", "127.0.0.1:1", "http://a:b@127.0.0.1/", "http://127.0.0.1/a\r\nb"]
        ),
    ],
)
def test_an_action_that_cannot_work_is_refused_when_it_is_set(ana, action):
    with pytest.raises(BadRequest):
        ana.set_action("ana", "water", action)


def test_a_word_that_asks_must_be_confirmed_in_time(ana, say):
    ana.set_confirm("ana", "water", True)
    assert say("water", "music", "water", 12, "water") == ["music"]
    assert say("water", "water", "water") == ["water"]
    assert say("water", "water", "coffee", "coffee", confirm_with="coffee") == ["water", "coffee"]


def test_a_correction_counts_in_the_listener_that_made_the_mistake(ana, voice):
    ana.forget("ana", "window")
    ana.teach("ana", {"window": [voice.vowel("i", 0.5, 0)]})
    listener = ana.listener("ana")
    [first] = listener.feed(np.r_[voice.quiet(1), voice.samples("window", 4), voice.quiet(1)])
    listener.feed(np.r_[voice.samples("water", 4), voice.quiet(1)])
    assert first.word is None
    assert ana.correct("ana", "window", back=1).added[0].id == first.id
    assert [x.word for x in listener.feed(np.r_[voice.samples("window", 5), voice.quiet(1)])] == ["window"]


def test_only_the_last_few_sounds_are_kept_and_not_for_long(ana, say, monkeypatch):
    heard = []
    say(*["water"] * (recent.KEPT + 1), on_heard=heard.append)
    with pytest.raises(StaleVersion):
        ana.correct("ana", "music", heard=heard[0].id)
    assert ana.correct("ana", "music", heard=heard[1].id).added
    monkeypatch.setattr(recent, "MINUTES", 0)
    with pytest.raises(StaleVersion):
        ana.correct("ana", "music")
    ana.forget_everything("ana")
    assert not any(b"word-recent" in path.read_bytes() for path in ana.store.backend.path.parent.iterdir())


def test_what_is_ignored_is_not_heard_but_its_time_counts(ana, voice):
    listener, word = ana.listener("ana"), np.r_[voice.quiet(1), voice.samples("water", 4), voice.quiet(1)]
    listener.ignore(len(word) / 16000)
    [heard] = listener.feed(np.r_[word, word])
    [alone] = ana.listener("ana").feed(word)
    assert heard.start == pytest.approx(len(word) / 16000 + alone.start, abs=0.002)


def test_commands_can_be_limited_to_the_enrolled_voice(ana, voice):
    with pytest.raises(BadRequest, match="not enrolled"):
        ana.listener("ana", own_voice=True)
    with Service(ana.store.backend.path) as service:
        service.enroll("ana", [voice.folder.parents[1] / f"cori-{n}.opus" for n in (1, 2, 3)])
    guest = voice.folder.parent / "john" / "water" / "4.opus"
    for file, obeyed in (voice.path("water", 4), 1), (guest, 0):
        assert len(list(ana.listen("ana", file, min_confidence=0))) == 1
        assert len(list(ana.listen("ana", file, min_confidence=0, own_voice=True))) == obeyed
