import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from voxkernel import Clip
from voxkernel.audio.decode import check_total_length
from voxkernel.errors import BadRequest, StoreError, TooLarge
from voxkernel.web.keys import Keys

VERIFY = "/v1/speakers/john/verify"


def operations(client):
    for template, methods in client.get("/openapi.json").json()["paths"].items():
        yield from ((method, re.sub(r"{\w+}", "john", template)) for method in methods)


def announced(client, length):
    """The answer to a request whose body never comes."""
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=60)) as connection:
        headers = {"Content-Length": str(length), "Content-Type": "multipart/form-data; boundary=x"}
        connection.request("POST", VERIFY, headers={"Authorization": f"Bearer {client.key}", **headers})
        return connection.getresponse().status


def test_every_route_but_health_needs_the_key(client):
    for authorization in [
        "",
        "Bearer",
        "Bearer wrong",
        f"Basic {client.key}",
        f"Bearer {client.key}x",
        b"\xe9",
    ]:
        for method, path in operations(client):
            response = client.request(method, path, headers={"Authorization": authorization})
            assert response.status_code == (200 if path == "/healthz" else 401), path


def test_a_verify_only_key_can_call_nothing_else(client):
    for method, path in operations(client):
        if path not in (VERIFY, "/v1/speakers/john/challenge", "/healthz"):
            assert client.request(method, path, headers=client.verify_only).status_code == 403, path
    assert client.delete("/v1/speakers/john%2Fverify", headers=client.verify_only).status_code == 403
    assert client.delete(VERIFY, headers=client.verify_only).status_code == 405


def test_a_verify_only_key_gets_no_score_and_cannot_loosen_the_rate(start):
    client = start(far=0.01)
    answer = client.upload(VERIFY, "john-4", headers=client.verify_only, far=0.005).json()
    assert answer == {
        "accepted": True,
        "reason": None,
        "locked_until": None,
        "name": "john",
        "far": 0.005,
        "speech_seconds": answer["speech_seconds"],
    }
    for options in [{"far": 0.011}, {"cost": "0.5"}, {"explain": True}, {"allow_repeats": True}]:
        assert client.upload(VERIFY, "john-4", headers=client.verify_only, **options).status_code == 403
    assert client.upload(VERIFY, "john-4", headers=client.verify_only).json()["reason"] == "replay"
    assert [entry["caller"] for entry in client.get("/v1/audit").json()] == ["python", *["verify-key"] * 2]


@pytest.mark.parametrize("keys", [("same", "same"), (" ", None), ("clé", None), ("fine", "two\nlines")])
def test_unusable_keys_are_refused(keys):
    with pytest.raises(BadRequest, match="VOXKERNEL_"):
        Keys(*keys)


def test_other_origins_get_nothing(client):
    asking = {"Origin": "https://elsewhere.example", "Access-Control-Request-Method": "POST"}
    for response in [client.options(VERIFY, headers=asking), client.get("/", headers=asking)]:
        assert not [name for name in response.headers if name.startswith("access-control")]
        assert "default-src 'self'" in response.headers["content-security-policy"]


def test_limits_on_size_length_and_time(start, wav):
    client = start(max_megabytes=1, max_seconds=10, upload_seconds=0.05)
    assert announced(client, 2**20 + 1) == 413
    assert announced(client, 100) == 408
    client = start(max_megabytes=1, max_seconds=10)
    opening = b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    chunked = {"Content-Type": "multipart/form-data; boundary=x"}
    for response in [
        client.post(VERIFY, content=iter([opening, bytes(2**21)]), headers=chunked),
        client.upload(VERIFY, wav("john-4", 5)),
        client.upload("/v1/speakers/new/enroll", "cori-1", "cori-2"),
    ]:
        assert (response.status_code, response.json()["error"]) == (413, "too_large")
    assert client.upload(VERIFY, "john-4").status_code == 200


def test_the_length_limit_is_exact_and_leaves_other_faults_alone(wav):
    clips = [Clip(wav(2)), Clip(b"junk"), Clip(io.BytesIO(wav(1)), name="last")]
    check_total_length(clips, 3)
    with pytest.raises(TooLarge, match="last: too long"):
        check_total_length(clips, 2.99)


def test_a_full_queue_is_refused_while_health_still_answers(start, monkeypatch):
    client, entered, release = start(max_queue=1), threading.Event(), threading.Event()
    verify = client.service.verify

    def slow(*arguments, **options):
        entered.set()
        release.wait(60)
        return verify(*arguments, **options)

    monkeypatch.setattr(client.service, "verify", slow)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.upload, VERIFY, "john-4")
        assert entered.wait(60)
        second, health = client.upload(VERIFY, "john-4"), client.get("/healthz")
        release.set()
    assert (second.status_code, second.json()["error"], second.headers["retry-after"]) == (429, "busy", "1")
    assert health.status_code == first.result().status_code == 200
    assert client.upload(VERIFY, "john-4").status_code == 200


@pytest.mark.parametrize(
    ("fault", "answer"), [(StoreError, (503, "store_error")), (ZeroDivisionError, (500, "failed"))]
)
def test_a_fault_is_logged_and_is_never_a_decision(client, monkeypatch, caplog, fault, answer):
    def fail(*_, **__):
        raise fault("/secret/place")

    monkeypatch.setattr(client.service.store, "writing", fail)
    response = client.upload(VERIFY, "john-4")
    assert (response.status_code, response.json()["error"]) == answer
    assert "accepted" not in response.json() and "secret" not in response.text
    assert "/secret/place" in caplog.text and client.key not in caplog.text
    monkeypatch.setattr(client.service.store, "reading", fail)
    assert client.get("/healthz").status_code == answer[0]


def test_metrics_count_and_name_nobody(client):
    client.upload(VERIFY, "ljspeech-4")
    client.get("/john")
    text = client.get("/metrics").text
    assert 'voxkernel_decisions_total{outcome="rejected",verb="verify"} 1.0' in text
    assert 'voxkernel_requests_total{route="verify",status="200"} 1.0' in text
    assert "john" not in text
