from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tools.measure_copies import COPIES, RATE
from voxkernel import Service, errors
from voxkernel.audio.decode import read_audio
from voxkernel.service import replays
from voxkernel.service.demo import EXAMPLES
from voxkernel.store import fingerprints, profiles

pytestmark = pytest.mark.usefixtures("wide_gate")


def take(number):
    return EXAMPLES / f"words/john/window/{number}.opus"


@pytest.mark.parametrize("change", COPIES)
def test_a_copy_of_what_was_enrolled_or_accepted_is_rejected(service, clip, change, rng):
    assert service.verify("john", clip("john", 3), adapt=False)
    for number in 1, 3:
        copy = COPIES[change](read_audio(clip("john", number)).samples, rng)
        decision = service.verify("john", (copy / (2 * np.abs(copy).max()), RATE), far=0.1)
        assert (decision.accepted, decision.reason, decision.adapted) == (False, "replay", False)
    assert service.verify("john", clip("john", 4))


def test_allow_repeats_accepts_a_copy_but_never_learns_it(service, clip):
    assert service.verify("john", clip("john", 3), adapt=False)
    again = service.verify("john", clip("john", 3), allow_repeats=True)
    assert (again.accepted, again.adapted) == (True, False)
    assert service.verify("john", clip("john", 4), allow_repeats=True).adapted


def test_a_copy_off_speed_is_not_learnt_even_if_vouched_for(service, clip):
    faster = read_audio(clip("john", 1)).samples, round(1.02 * RATE)
    with pytest.raises(errors.RepeatedAudio):
        service.adapt("john", faster)
    with pytest.raises(errors.RepeatedAudio):
        service.enroll("john", faster, append=True)


def test_a_pass_phrase_may_be_said_again_but_not_played_again(service):
    service.enroll("door", [take(number) for number in (1, 2, 3)], passphrase=True)
    reasons = [service.verify("door", take(number)).reason for number in (4, 5, 4, 1)]
    assert reasons == [None, None, "replay", "replay"]


def test_a_rejected_recording_is_not_remembered(service, clip):
    assert not service.verify("john", clip("john", 3), cost="0.000001")
    assert service.verify("john", clip("john", 3))


def test_one_recording_sent_to_several_servers_at_once_logs_in_once(path, clip):
    with ThreadPoolExecutor(4) as pool:
        decisions = pool.map(lambda _: Service(path).verify("john", clip("john", 3)), range(4))
        assert sorted(str(each.reason) for each in decisions) == ["None", "replay", "replay", "replay"]


def test_the_memory_outlasts_a_rollback_a_new_enrolment_and_an_export(service, clip, tmp_path):
    assert service.verify("john", clip("john", 3)).adapted
    service.speakers.rollback("john")
    service.enroll("john", clip("john", 4), replace=True)
    service.speakers.export(tmp_path / "backup")
    with Service(tmp_path / "other.db") as other:
        other.speakers.import_(tmp_path / "backup")
        assert [other.verify("john", clip("john", n)).reason for n in (1, 3, 4)] == ["replay"] * 3


def test_logins_push_out_only_the_oldest_logins(service, clip, monkeypatch):
    monkeypatch.setattr(replays, "ACCEPTED_SECONDS", 8)
    monkeypatch.setattr(replays, "_REEL_SECONDS", 1)
    for number in 3, 4, 5:
        assert service.verify("john", clip("john", number), adapt=False)
    with service.store.reading() as connection:
        john = profiles.find(connection, "john")["speaker"]
        assert len(fingerprints.lengths(connection, john.id, vouched=False)) == 2
    reasons = [service.verify("john", clip("john", number)).reason for number in (1, 4, 5, 3)]
    assert reasons == ["replay", "replay", "replay", None]
