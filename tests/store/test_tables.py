from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from voxkernel.store import audit, models, profiles, schema
from voxkernel.store.vocabularies import Vocabularies


@pytest.fixture
def connection(store):
    with store.writing(create=True) as connection:
        yield connection


def numbers(connection, profile_id):
    return [version.number for version in profiles.history(connection, profile_id).values()]


def test_names_stay_text(connection, add_person):
    names = ["007", "7", "Ana", "ana", "Robert'); DROP TABLE profiles;--", "%", "李雷", "سارة"]
    for name in names:
        add_person(connection, name, name.encode())
    assert [profile.name for profile in profiles.everyone(connection)] == sorted(names)
    for name in names:
        key = profiles.find(connection, name)["speaker"].version_id
        assert list(profiles.voiceprints(connection, [key])) == [(key, name.encode())]


def test_versions_are_bounded_but_the_enrolment_stays(connection, add_person, version):
    profile_id = add_person(connection, "ana")
    for number in range(2, 31):
        profiles.add_version(
            connection, profile_id, version(number, "append" if number < 4 else "adapt"), b""
        )
    assert numbers(connection, profile_id) == [1, 3, *range(21, 31)]


def test_a_version_id_is_never_reused(connection, add_person, version):
    profile_id = add_person(connection, "ana")
    seen = [profiles.find(connection, "ana")["speaker"].version_id]
    for _ in range(2):
        profiles.add_version(connection, profile_id, version(2, "append"), b"more")
        seen.append(profiles.find(connection, "ana")["speaker"].version_id)
        profiles.revert(connection, profile_id, "speaker", seen[0])
    assert numbers(connection, profile_id) == [1]
    profiles.delete(connection, [profile_id])
    add_person(connection, "ana")
    assert len({*seen, profiles.find(connection, "ana")["speaker"].version_id}) == 4


def test_the_generation_follows_voiceprints_and_not_attempts(connection, add_person):
    empty = profiles.generation(connection)
    profile_id = add_person(connection, "ana")
    enrolled = profiles.generation(connection)
    profiles.set_lock(connection, profile_id, profiles.Lock(3))
    assert profiles.generation(connection) == enrolled
    profiles.delete(connection, [profile_id])
    assert empty < enrolled < profiles.generation(connection)


def test_deleting_removes_every_row_and_the_unused_model(connection, add_person):
    profile_id = add_person(connection, "ana")
    audit.add(connection, profile_id, [audit.Event(time=1, verb="verify", outcome="accepted")])
    profiles.delete(connection, [profile_id])
    models.drop_unused(connection)
    for table in (schema.profiles, schema.voices, schema.versions, schema.audit, schema.models):
        assert connection.scalar(sa.select(sa.func.count()).select_from(table)) == 0


def test_models_in_use_or_calibrated_are_kept(connection, add_person, version):
    ana = add_person(connection, "ana", model="earlier")
    for name in "used", "idle", "tuned":
        models.put(connection, name, name, b"weights")
    profiles.add_version(connection, ana, version(2, model="used"), b"voice")
    models.set_calibration(connection, "tuned", b"thresholds")
    models.drop_unused(connection)
    assert set(models.entries(connection)) == {"earlier", "used", "tuned"}
    assert profiles.find(connection, "ana")["speaker"].model == "used"
    assert (models.archive_of(connection, "tuned"), models.calibration_of(connection, "tuned")) == (
        b"weights",
        b"thresholds",
    )


def test_the_audit_trail_is_read_by_person_and_forgotten_by_age(connection, add_person):
    ana = add_person(connection, "ana")
    events = [audit.Event(time=time, verb="verify", outcome="rejected", score=-1.25) for time in range(5)]
    audit.add(connection, ana, events[:4])
    audit.add(connection, None, events[4:])
    audit.forget_decisions_before(connection, 1)
    assert audit.events_of(connection, ana) == events[1:4]
    page = audit.latest(connection, None, decisions_since=0, limit=2)
    assert [row[1:] for row in page] == [("ana", events[3]), (None, events[4])]
    earlier = audit.latest(connection, None, decisions_since=0, limit=9, before=page[0][0])
    assert [row[2] for row in earlier] == events[1:3]
    assert audit.latest(connection, ana, decisions_since=3, limit=9) == page[:1]


def test_vocabularies(store):
    words = Vocabularies(store)
    assert (words.get("ana"), words.users(), words.delete("ana")) == (None, [], False)
    words.update("bo", lambda _: b"down")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: words.update("ana", lambda old: (old or b"") + b"x"), range(12)))
    with pytest.raises(ZeroDivisionError):
        words.update("ana", lambda _: 1 / 0)
    assert (words.get("ana"), words.users()) == (b"x" * 12, ["ana", "bo"])
    assert [words.delete("ana"), words.delete("ana"), words.get("bo")] == [True, False, b"down"]
