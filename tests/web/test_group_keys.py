"""A key that is limited to a group gets the same answers as if nobody else were in the store."""

import re

import pytest
from starlette.testclient import TestClient

from voxkernel import Service
from voxkernel.errors import BadRequest
from voxkernel.service.demo import EXAMPLES
from voxkernel.web.app import create_app
from voxkernel.web.keys import Grant, Keys, Role
from voxkernel.web.settings import Settings

KEYS = {name: f"the-long-key-of-{name}" for name in ("full", "acme", "globex", "door")}


@pytest.fixture
def call(tmp_path, with_john):
    (tmp_path / "store.db").write_bytes(with_john)
    keys = Keys(
        KEYS["full"], None, f"acme:{KEYS['acme']},\n globex: {KEYS['globex']}", f"acme:{KEYS['door']}"
    )
    with (
        Service(tmp_path / "store.db") as service,
        TestClient(create_app(service, keys, Settings(far=0.01))) as client,
    ):

        def request(key, line, audio=None):
            files = audio and {"audio": ("clip", (EXAMPLES / f"{audio}.opus").read_bytes())}
            answer = client.request(
                *line.split(), files=files, headers={"Authorization": f"Bearer {KEYS[key]}"}
            )
            return answer.status_code, answer.json() if answer.content else None

        assert request("full", "POST /v1/speakers/john/join?group=globex")[0] == 200
        assert request("acme", "POST /v1/speakers/acme:cori/enroll", "cori-1")[1]["groups"] == ["acme"]
        yield request


def test_every_route_that_takes_a_name_answers_for_an_outsider_as_for_nobody(call):
    before, statuses = call("full", "GET /v1/speakers/john"), set()
    for template, methods in call("full", "GET /openapi.json")[1]["paths"].items():
        for method in methods if "{" in template else ():
            enrolling = "?", "?replace=true", "?append=true", "?passphrase=true&append=true", "?force=true"
            for key, query in [
                ("door", ""),
                *(("acme", x) for x in (enrolling if "enroll" in template else [""])),
            ]:
                outsider, nobody = (
                    call(key, f"{method} {re.sub(r'{\w+}', name, template)}{query}", "john-4")
                    for name in ("john", "jake")
                )
                assert str(outsider) == str(nobody).replace("jake", "john"), template
                statuses.add(outsider[0])
    assert statuses == {403, 404}
    assert call("full", "GET /v1/speakers/john") == before


def test_lists_searches_and_the_trail_show_nobody_else(call):
    assert call("globex", "POST /v1/identify", "john-4")[1]["name"] == "john"
    assert call("globex", "POST /v1/identify", "cori-4")[1]["name"] is None
    found = call("acme", "POST /v1/identify", "john-4")[1]
    assert (found["searched"], [each["name"] for each in found["candidates"]]) == (1, ["acme:cori"])
    assert [each["name"] for each in call("acme", "GET /v1/speakers")[1]] == ["acme:cori"]
    assert call("acme", "GET /v1/speakers?search=john") == (200, [])
    assert call("acme", "GET /v1/groups")[1] == [{"name": "acme", "people": 1}]
    checked = call("acme", "GET /v1/check")[1]
    assert (checked["people"], checked["skipped"]) == (1, 0)
    trail = call("acme", "GET /v1/audit")[1]
    assert [(x["verb"], x["name"]) for x in trail] == [
        ("enroll", "acme:cori"),
        ("join", "acme:cori"),
        ("identify", None),
    ]
    assert call("acme", "GET /v1/audit?name=john")[0] == 404
    assert call("acme", "GET /v1/audit?before=1")[0] == 400
    for line in "GET /v1/speakers", "GET /v1/check", "POST /v1/identify", "POST /v1/speakers/acme:x/enroll":
        there, missing = (call("acme", f"{line}?group={group}", "john-4") for group in ("globex", "none"))
        assert there == missing
        assert (there[0], there[1]["error"]) == (403, "forbidden")
    assert {call("acme", f"GET {path}")[0] for path in ("/metrics", "/v1/words", "/v1/words/acme:cori")} == {
        403
    }
    assert call("door", "POST /v1/speakers/acme:cori/verify", "cori-2")[1]["accepted"]
    assert call("acme", "DELETE /v1/speakers/acme:cori")[0] == 204
    assert call("acme", "POST /v1/identify", "john-4")[1]["searched"] == 0


def test_a_shared_person_can_be_checked_but_not_changed_and_shows_no_other_group(call):
    call("globex", "POST /v1/speakers/john/verify", "john-4")
    call("full", "POST /v1/speakers/john/join?group=acme")
    assert call("acme", "POST /v1/speakers/john/verify", "john-5")[1]["accepted"]
    shown = call("acme", "GET /v1/speakers/john")[1]
    assert (shown["groups"], len(shown["attempts"])) == (["acme"], 1)
    assert "globex" not in str(shown)
    for action in (
        "enroll?replace=true",
        "enroll?append=true&force=true",
        "adapt?force=true",
        "rollback",
        "unlock",
    ):
        assert call("acme", f"POST /v1/speakers/john/{action}", "cori-2")[0] == 403, action
    assert call("acme", "DELETE /v1/speakers/john")[0] == 403
    call("full", "POST /v1/speakers/acme:cori/leave?group=acme")
    assert call("acme", "POST /v1/speakers/acme:cori/enroll?replace=true", "cori-2")[0] == 403


def test_the_full_key_enrols_into_several_groups_and_checks_a_take(call):
    assert call("full", "POST /v1/speakers/lj/enroll?group=b&group=a", "ljspeech-1")[1]["groups"] == [
        "a",
        "b",
    ]
    assert [x["name"] for x in call("full", "GET /v1/speakers?limit=1&after=acme:cori")[1]] == ["john"]
    assert 0.2 < call("full", "POST /v1/takes/check", "words/john/water/1")[1]["speech_seconds"] < 2


@pytest.mark.parametrize(
    "text", ["secret", "acme:", ":secret", "a:secret b:secret2", "a:secret,b:secret", "a:full"]
)
def test_a_faulty_list_of_keys_is_refused_without_showing_one(text):
    with pytest.raises(BadRequest, match="VOXKERNEL_GROUP_KEYS") as refusal:
        Keys("full", None, text)
    assert "secret" not in str(refusal.value)


def test_a_group_may_have_two_keys():
    keys = Keys("full", None, "a:old,a:new")
    assert keys.grant_of("old") == keys.grant_of("new") == Grant(Role.FULL, "a")
    assert keys.grant_of("") is keys.grant_of("\ud800") is None
