import inspect
import io
import math
import re
import socket

import pytest

from voxkernel import Clip, Service, Words, errors
from voxkernel.audio.decode import read_audio
from voxkernel.client.client import Client
from voxkernel.client.connection import refusal
from voxkernel.client.live import Session
from voxkernel.scoring.metrics import Cost
from voxkernel.service.demo import EXAMPLES

JOHN, CORI = ([EXAMPLES / f"{voice}-{take}.opus" for take in range(1, 6)] for voice in ("john", "cori"))


@pytest.fixture
def remote(client, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Client(str(client.base_url), client.key) as remote:
        yield remote


def verbs(subject):
    return {
        name: verb for name, verb in inspect.getmembers(type(subject), inspect.isfunction) if name[0] != "_"
    }


def described(verb):
    signature = inspect.signature(verb)
    parameters = {name: re.sub("<function .*>", "", str(each)) for name, each in signature.parameters.items()}
    return parameters | {"returns": signature.return_annotation}


def test_every_verb_has_the_signature_of_the_services(tmp_path):
    local, remote = Service(tmp_path / "unused.db"), Client("http://127.0.0.1", "unused")
    for ours, theirs, without_a_route in [
        (remote, local, {"distributions", "listener"}),
        (remote.speakers, local.speakers, {"export", "import_"}),
    ]:
        assert verbs(ours).keys() == verbs(theirs).keys() - without_a_route
        for name, verb in verbs(ours).items():
            expected = described(verbs(theirs)[name])
            expected |= {"far": "far: float | None = None"} if "far" in expected else {}
            expected |= {"returns": Session} if name == "session" else {}
            assert list(described(verb).items()) == list(expected.items()), name


def test_results_are_those_of_the_service(remote, client):
    local, quietly = client.service, {"adapt": False, "allow_repeats": True}
    for options in {"far": 0.01}, {"cost": Cost(0.05, 2, 1)}:
        decision = remote.verify("john", JOHN[3], **options, **quietly)
        assert decision and decision == local.verify("john", JOHN[3], **options, **quietly)
    assert remote.identify(JOHN[3], far=0.01) == local.identify(JOHN[3])
    assert remote.speakers.show("john") == local.speakers.show("john")
    assert remote.speakers.audit(verb="verify", limit=2) == local.speakers.audit(verb="verify", limit=2)
    assert remote.speakers.check(far=0.01) == local.speakers.check()
    assert remote.compare(JOHN[0], CORI[0]).far == 0.001  # the server's


def test_audio_comes_in_every_form(remote, client):
    recording, data = read_audio(JOHN[3]), JOHN[3].read_bytes()
    for first, second in [
        (io.BytesIO(data), str(JOHN[0])),
        ((recording.samples, recording.rate), JOHN[0]),
        (Clip(data, start=1), Clip(JOHN[0], end=3)),
        (Clip(data, end=3), Clip(JOHN[0], end=3)),
    ]:
        found = remote.compare(first, second).score
        assert found == pytest.approx(client.service.compare(first, second).score, abs=1e-3)


@pytest.mark.parametrize("name", ["..", "a/b?c#d%2F é"])
def test_a_profile_from_enrolment_to_deletion(remote, name):
    assert remote.enroll(name, CORI[0], group=["a", "b"]).groups == ("a", "b")
    assert remote.adapt(name, CORI[1]).version == 2
    assert remote.speakers.rollback(name, version=2).version == 1
    assert remote.speakers.leave(name, "a").groups == ("b",)
    assert [each.name for each in remote.speakers.list(group="b")] == [name]
    with pytest.raises(errors.UnknownName):
        remote.speakers.delete(name, "nobody")
    remote.speakers.delete(name)
    assert [each.name for each in remote.speakers.list()] == ["john"]


def test_live_verbs_are_those_of_the_service(remote, client, wav):
    local, audio, options = (
        client.service,
        wav("john-4", 1),
        {"far": 0.01, "adapt": False, "allow_repeats": True},
    )
    assert remote.timeline(audio, far=0.01) == local.timeline(audio)
    clip = Clip(audio, start=0.5)
    turns = [[(x.start, x.end, x.speaker) for x in each.listen(clip, far=0.01)] for each in (remote, local)]
    assert turns[0] == turns[1] != []
    states = []
    for service in remote, local:
        with service.session("john", **options) as session:
            session.feed(audio)
            states.append(session.finish())
            assert session.done
    assert states[0] and states[0] == states[1]
    with pytest.raises(errors.UnknownName):
        remote.session("nobody")


def test_words_are_those_of_the_store(remote, client, wav):
    words, local, takes = remote.words, Words(client.service.store), EXAMPLES / "words/john"
    for name, verb in verbs(words).items():
        ours, theirs = inspect.signature(verb), inspect.signature(verbs(local)[name])
        assert ours.parameters.items() <= theirs.parameters.items(), name
        assert ours.return_annotation == theirs.return_annotation, name
    examples = {word: [takes / word / "1.opus"] for word in ("water", "music")} | {"nothing": [wav(1)]}
    lesson = words.teach("sam", examples)
    assert (len(lesson.added), [each.word for each in lesson.skipped]) == (2, ["nothing"])
    heard, refused = words.recognize_each("sam", [takes / "water/2.opus", wav(1)], forced=True)
    assert (
        heard == local.recognize("sam", takes / "water/2.opus", forced=True) and refused.error == "no_speech"
    )
    assert words.set_sentence("sam", "water", "Water, please.") == local.list("sam")
    assert words.undo("sam", words.move_take("sam", lesson.added[0].id, "tea").step) == local.list("sam")
    assert words.from_bytes("kim", words.to_bytes("sam")).takes == 2
    assert [each.word for each in words.forget_take("kim", lesson.added[0].id)] == ["music"]
    words.forget_everything("sam")
    assert words.users() == ["kim"]


def test_errors_are_those_of_the_service(remote, wav):
    for kind, call in [
        (errors.NameTaken, lambda: remote.enroll("john", JOHN[3])),
        (errors.NoSpeech, lambda: remote.verify("john", wav(2))),
        (errors.BadRequest, lambda: remote.verify("john", "missing.wav")),
        (errors.UnsupportedRate, lambda: remote.verify("john", JOHN[3], far=1e-9)),
    ]:
        with pytest.raises(kind):
            call()
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type)]
    assert [type(refusal(kind.code, "")) for kind in kinds] == kinds


def test_a_verify_only_key_gets_a_decision_without_scores(remote, client):
    with Client(str(client.base_url), client.verify_only["Authorization"].split()[1]) as limited:
        decision = limited.verify("john", CORI[0])
        assert not decision and math.isnan(decision.score) and "other_voice" in str(decision)
        with pytest.raises(errors.Forbidden):
            limited.speakers.list()


def test_what_is_no_answer_raises(remote, client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, key, code in [
            (f"http://127.0.0.1:{closed.getsockname()[1]}", client.key, "server_error"),
            (str(client.base_url), "wrong", "unauthorized"),
        ]:
            with Client(url, key) as other, pytest.raises(errors.ServerError) as caught:
                other.verify("john", JOHN[3])
            assert caught.value.code == code
