import time

import numpy as np
import pytest

from voxkernel import Locked, errors
from voxkernel.service import lockout, trail
from voxkernel.store import audit


@pytest.fixture
def wait(monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    return lambda seconds: clock.__setitem__(0, clock[0] + seconds)


@pytest.fixture
def reject(service, clip):
    def attempts(count):
        for _ in range(count):
            assert not service.verify("john", clip("cori", 4))

    return attempts


def test_five_rejections_lock_for_a_growing_time(service, clip, wait, reject):
    reject(5)
    assert service.verify("ljspeech", clip("ljspeech", 3))
    for seconds in (60, 120):
        wait(seconds - 1)
        with pytest.raises(Locked, match="Wait 1 s"):
            service.verify("john", clip("john", 4))
        wait(1)
        reject(1)
    assert service.speakers.show("john").locked_until.timestamp() == pytest.approx(
        time.time() + 240, abs=0.01
    )
    assert service.speakers.unlock("john").locked_until is None
    reject(1)
    assert service.verify("john", clip("john", 4))


def test_the_lock_has_a_limit():
    assert [lockout.lock_seconds(count) for count in (4, 5, 6, 10**6)] == [0, 60, 120, 24 * 3600]


def test_unusable_audio_is_no_attempt_and_acceptance_starts_again(service, clip, reject):
    reject(4)
    with pytest.raises(errors.NoSpeech):
        service.verify("john", (np.zeros(48_000), 16_000))
    assert service.speakers.show("john").rejections == 4
    assert service.verify("john", clip("john", 4))
    assert service.speakers.show("john").rejections == 0


def test_the_trail_has_each_decision_until_it_is_old(service, clip, wait, reject):
    decision = service.verify("john", clip("john", 4), adapt=False)
    [attempt] = service.speakers.show("john").attempts
    assert (attempt.outcome, attempt.score, attempt.far) == ("accepted", decision.score, decision.far)
    wait(trail.MAX_AGE_SECONDS + 1)
    assert [entry.verb for entry in service.speakers.audit("john")] == ["enroll"]
    reject(1)
    with service.store.reading() as connection:
        kept = audit.latest(connection, None, decisions_since=0, limit=9, decisions=True)
    assert [event.outcome for *_, event in kept] == ["rejected"]


def test_the_rejection_that_locks_says_so(service, clip, reject):
    reject(3)
    assert service.verify("john", clip("cori", 4)).locked_until is None
    fifth = service.verify("john", clip("cori", 4))
    assert fifth.locked_until == service.speakers.show("john").locked_until is not None
    assert "now locked until" in str(fifth)


def test_a_rejection_a_month_never_locks(service, wait, reject):
    for _ in range(12):
        reject(1)
        assert service.speakers.show("john").locked_until is None
        wait(30 * 24 * 3600)
    assert service.speakers.show("john").rejections == 0
