import mimetypes
from dataclasses import asdict
from urllib.parse import quote

import numpy as np
import pytest

from tools import voices
from voxkernel.service.demo import EXAMPLES

VERIFY = "/v1/speakers/john/verify"


def refusal(response):
    assert set(response.json()) == {"error", "message"}
    return response.status_code, response.json()["error"]


def test_a_decision_is_the_one_that_python_gives(client):
    options = {"adapt": False, "allow_repeats": True}
    answer = client.upload(VERIFY, "john-4", **options).json()
    assert answer == asdict(client.service.verify("john", EXAMPLES / "john-4.opus", far=0.001, **options))
    assert client.upload(VERIFY, "john-5", far=0.01).json()["accepted"]
    stranger = client.upload(VERIFY, "ljspeech-4", far=0.01)
    assert (stranger.status_code, stranger.json()["accepted"], stranger.json()["far"]) == (200, False, 0.01)


def test_prompts_are_enrolled_by_file_names_and_a_login_key_can_challenge(client, tmp_path):
    def said(prompt, take):
        return voices.write(tmp_path / "said.wav", voices.prompts("john", prompt, take)).read_bytes()

    files = [("audio", (f"{word}/{n}.wav", said([word], n))) for word in voices.PROMPTS for n in (1, 2, 3)]
    assert client.post("/v1/speakers/john/enroll?prompts=true", files=files).json()["system"] == "prompts"
    assert refusal(client.upload("/v1/speakers/ann/enroll", "john-1", prompts=True)) == (400, "bad_request")
    drawn = client.post("/v1/speakers/john/challenge", headers=client.verify_only).json()
    answer = said(drawn["prompt"], 4)
    first, again = (client.upload(VERIFY, answer, challenge=drawn["challenge"], far=0.01) for _ in range(2))
    assert (first.json()["accepted"], refusal(again)) == (True, (400, "bad_challenge"))


def test_identify_and_compare(client):
    assert client.upload("/v1/identify", "john-4", far=0.01).json()["name"] == "john"
    assert client.upload("/v1/identify", "ljspeech-4").json()["name"] is None
    assert not client.upload("/v1/compare", "john-1", "ljspeech-1").json()["accepted"]
    assert client.upload("/v1/compare", "john-1", "john-2", far=0.05).json()["accepted"]


def test_a_profile_from_enrolment_to_deletion(client):
    path = "/v1/speakers/lj"
    first = client.upload(f"{path}/enroll", "ljspeech-1").json()
    assert refusal(client.upload(f"{path}/enroll", "ljspeech-2")) == (409, "name_taken")
    second = client.upload(f"{path}/enroll", "ljspeech-2", "ljspeech-3", append=True).json()
    assert first["more_speech_seconds"] > second["more_speech_seconds"]
    assert client.upload(f"{path}/adapt", "ljspeech-4").json()["version"] == 3
    assert [v["cause"] for v in client.get(path).json()["versions"]] == ["enroll", "append", "supervised"]
    assert client.post(f"{path}/rollback", params={"to": 1}).json()["version"] == 1
    assert [person["name"] for person in client.get("/v1/speakers").json()] == ["john", "lj"]
    assert client.delete(path).status_code == 204
    assert refusal(client.get(path)) == (404, "unknown_name")


def test_five_rejections_lock_a_name_until_it_is_unlocked(client, wav):
    stranger = wav("ljspeech-4")
    assert [client.upload(VERIFY, stranger).status_code for _ in range(6)] == [200] * 5 + [423]
    assert client.get("/v1/audit", params={"limit": 1}).json()[0]["outcome"] == "locked"
    assert client.post("/v1/speakers/john/unlock").json()["locked_until"] is None
    assert client.upload(VERIFY, "john-4", far=0.01).json()["accepted"]


def test_any_name_can_be_addressed(client, wav):
    audio = wav("cori-1")
    for name in ["team/john/verify", "100%25 ?#", "<img onerror=alert(1)>", "山田 'x'; --"]:
        path = f"/v1/speakers/{quote(name, safe='')}"
        assert client.upload(f"{path}/enroll", audio).json()["name"] == name
        assert client.get(path).json()["name"] == name
    for undecodable in ["%00", "a%0Ab", "%FF", "%20"]:
        assert refusal(client.get(f"/v1/speakers/{undecodable}")) == (400, "bad_request")


def test_wrong_calls_and_unusable_audio_are_told_apart(client, wav):
    assert refusal(client.upload(VERIFY, b"not audio")) == (422, "unreadable")
    assert refusal(client.upload(VERIFY, wav(2))) == (422, "no_speech")
    assert refusal(client.upload(VERIFY, "john-4", far=1e-12)) == (400, "unsupported_far")
    wrong = [
        client.post(VERIFY),
        client.post(VERIFY, content=b"--x", headers={"Content-Type": "multipart/form-data"}),
        client.post(VERIFY, data={"audio": str(EXAMPLES / "john-4.opus")}),
        client.post(VERIFY, files={"audio": wav("john-4")}, data={"far": "0.01"}),
        client.upload(VERIFY, "john-4", "john-5"),
        client.upload(VERIFY, "john-4", fra=0.01),
        client.upload(VERIFY, "john-4", far=[0.01, 0.02]),
        client.upload(VERIFY, "john-4", far="nan"),
        client.upload(VERIFY, "john-4", far=0),
        client.upload(VERIFY, "john-4", channel=2),
        client.upload("/v1/compare", "john-4"),
        client.post("/v1/words/john/forget?word=caf%E9"),
    ]
    assert [refusal(response) for response in wrong] == [(400, "bad_request")] * len(wrong)
    assert refusal(client.get("/v1/nothing")) == (404, "not_found")
    assert refusal(client.get(VERIFY)) == (405, "method_not_allowed")
    assert [entry["verb"] for entry in client.get("/v1/audit").json()] == ["enroll"]


def test_the_distributions_agree_with_the_decision(client):
    answer = client.upload(VERIFY, "john-4", explain=True, far=0.05).json()
    edges, impostors, owners = (
        np.array(answer["distributions"][k]) for k in ("edges", "impostors", "owners")
    )
    assert impostors.sum() == pytest.approx(1, abs=0.02) and owners.sum() == pytest.approx(1, abs=0.03)
    above = np.searchsorted(edges, answer["threshold"])  # the threshold lies in the bin before this one
    assert impostors[above:].sum() <= answer["far"]
    assert owners[: above - 1].sum() - 0.001 <= answer["expected_frr"] <= owners[:above].sum() + 0.02
    assert len(client.get("/v1/speakers/john").json()["attempts"]) == 1


@pytest.mark.parametrize("policy", [True, False])
def test_a_call_can_turn_adaptation_off_but_not_on(start, monkeypatch, policy):
    client, asked = start(adapt=policy), []
    verify = client.service.verify
    monkeypatch.setattr(client.service, "verify", lambda *a, **k: asked.append(k["adapt"]) or verify(*a, **k))
    for options in [{}, {"adapt": True}, {"adapt": False}]:
        client.upload(VERIFY, "john-4", **options)
    assert asked == [policy, policy, False]


def test_a_passphrase(client):
    takes = [f"words/cori/window/{number}" for number in (1, 2, 3)]
    enrolled = client.upload("/v1/speakers/cori/enroll", *takes, passphrase=True)
    assert enrolled.json().get("system") == "passphrase", enrolled.text
    right, wrong = (
        client.upload("/v1/speakers/cori/verify", f"words/{take}/4", explain=True).json()
        for take in ("cori/window", "john/coffee")
    )
    assert right["score"] > wrong["score"] and not wrong["accepted"]


def test_words_from_teaching_to_forgetting(client, wav):
    path = "/v1/words/a%2Fb"
    for word in ("water", "music"):
        takes = [f"words/cori/{word}/{number}" for number in (1, 2, 3)]
        lesson = client.upload(f"{path}/teach", *takes, b"junk", word=word).json()
        assert (len(lesson["added"]), lesson["skipped"][0]["error"]) == (3, "unreadable")
    heard = client.upload(f"{path}/recognize", "words/cori/music/4", wav(1), forced=True).json()
    assert [each["word"] for each in heard] == ["music", None] and "error" in heard[1]
    assert client.upload(f"{path}/recognize", wav(1)).status_code == 422
    assert client.get(f"{path}/check").json()["tested"] == 6
    client.post(f"{path}/rename", params={"word": "water", "new": "水"})
    client.post(f"{path}/forget", params={"word": "music", "take": 1})
    assert {e["word"]: len(e["takes"]) for e in client.get(path).json()} == {"music": 2, "水": 3}
    assert client.get("/v1/words").json() == ["a/b"]
    assert client.delete(path).status_code == 204
    assert refusal(client.get(path)) == (404, "unknown_name")


@pytest.mark.parametrize("kind", [None, "audio/wav", "application/x-www-form-urlencoded"])
def test_a_raw_body_is_heard_as_a_part_is(client, wav, kind):
    path, audio = "/v1/speakers/john/verify?far=0.01&adapt=false&allow_repeats=true", wav("john-4")
    headers = {"Content-Type": kind} if kind else {}
    expected = client.post(path, files={"audio": audio}).json()
    assert expected["accepted"] and client.post(path, content=audio, headers=headers).json() == expected
    samples = iter([audio[44:9000], audio[9000:]])
    assert client.post(f"{path}&rate=16000", content=samples, headers=headers).json() == expected
    assert client.post(path, content=b"", headers=headers).status_code == 400


def test_the_page_does_not_depend_on_the_systems_media_types(start):
    for suffix in ".js", ".css", ".html":
        mimetypes.add_type("text/plain", suffix)  # as a Windows registry may have it
    client = start()
    kinds = [client.get(path).headers["content-type"] for path in ("/page/main.js", "/page/base.css", "/")]
    assert [kind.partition(";")[0] for kind in kinds] == ["text/javascript", "text/css", "text/html"]
