import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from voxkernel import Service, errors
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.training.augmentation.codecs import gsm


def test_a_taken_name_needs_append_or_replace(service, clip):
    before = service.speakers.show("john")
    with pytest.raises(errors.NameTaken, match="--replace"):
        service.enroll("john", clip("cori", 1))
    with pytest.raises(errors.BadRequest, match="one of"):
        service.enroll("john", clip("john", 3), append=True, replace=True)
    with pytest.raises(errors.UnknownName):
        service.enroll("jon", clip("john", 3), append=True)
    assert service.speakers.show("john") == before
    replaced = service.enroll("john", clip("cori", 1), replace=True)
    assert (replaced.files, replaced.version) == (1, 2)
    assert service.verify("john", clip("cori", 2))
    assert not service.verify("john", clip("john", 4))


def test_appending_equals_enrolling_at_once_and_rollback_undoes_it(service, clip):
    before = service.verify("john", clip("john", 4), adapt=False, allow_repeats=True)
    appended = service.enroll("john", clip("john", 3), append=True)
    whole = service.enroll("whole", (clip("john", number) for number in (1, 2, 3)))
    assert (appended.version, appended.files, appended.speech_seconds) == (2, 3, whole.speech_seconds)
    after = service.verify("john", clip("john", 4), adapt=False, allow_repeats=True)
    assert after.score == pytest.approx(
        service.verify("whole", clip("john", 4), adapt=False, allow_repeats=True).score, abs=1e-3
    )
    assert after.score != before.score
    assert service.speakers.rollback("john").version == 1
    assert service.verify("john", clip("john", 4), adapt=False, allow_repeats=True) == before
    for to in (None, 2):
        with pytest.raises(errors.BadRequest, match="john"):
            service.speakers.rollback("john", to=to)


def test_concurrent_appends_lose_nothing(service, clip):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: service.enroll("john", clip("john", number), append=True), (3, 4, 5)))
    assert [(each.number, each.files) for each in service.speakers.show("john").versions] == [
        (number, number + 1) for number in (1, 2, 3, 4)
    ]


def test_of_two_concurrent_enrolments_of_a_name_one_wins(service, clip):
    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(service.enroll, "cori", clip("cori", number)) for number in (1, 2)]
    assert {type(each.exception()) for each in tries} == {type(None), errors.NameTaken}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def test_one_recording_may_come_in_any_form(service, clip):
    file = clip("cori", 1)
    recording = read_audio(file)
    forms = [
        str(file),
        file.read_bytes(),
        Pipe(file.read_bytes()),
        (recording.samples, recording.rate),
        [file],
    ]
    speakers = [service.enroll("cori", form, replace=True) for form in forms]
    assert len({(speaker.files, speaker.speech_seconds) for speaker in speakers}) == 1
    assert speakers[0].more_speech_seconds == pytest.approx(15 - speakers[0].speech_seconds)
    with pytest.raises(errors.BadRequest, match="not 0"):
        service.enroll("nobody", [])
    with pytest.raises(errors.BadRequest, match="rate"):
        service.enroll("nobody", recording.samples)


def test_a_refused_enrolment_creates_no_store(tmp_path, clip):
    with pytest.raises(errors.NoSpeech):
        Service(tmp_path / "new.db").enroll("john", [clip("john", 1), (np.zeros(80_000), 16_000)])
    assert list(tmp_path.iterdir()) == []


def test_a_copy_of_a_recording_is_refused(service, clip):
    recording = read_audio(clip("john", 1))
    copy = gsm(resample(recording.samples[7777:] * np.float32(0.4), recording.rate, 8000)), 8000
    with pytest.raises(errors.RepeatedAudio, match=r"same recording as .*john-1"):
        service.enroll("again", [clip("john", 2), clip("john", 1), copy])
    with pytest.raises(errors.RepeatedAudio, match="enrolled"):
        service.enroll("john", copy, append=True)


def test_a_strangers_file_is_named_and_refused_unless_forced(service, clip):
    files = [clip("cori", 1), clip("john", 3), clip("cori", 2)]
    with pytest.raises(errors.MixedSpeakers, match=r"^[^,]*john-3\.opus: .*--force"):
        service.enroll("cori", files)
    with pytest.raises(errors.MixedSpeakers, match="enrolled"):
        service.enroll("john", clip("cori", 1), append=True)
    assert service.enroll("cori", files, force=True).files == 3
    assert service.enroll("john", clip("cori", 1), append=True, force=True).files == 3


def test_two_talkers_in_one_file_are_refused_and_one_is_not(service, clip):
    def talk(*voices):
        return np.concatenate([read_audio(clip(v, n)).samples for n, v in enumerate(voices, 1)]), 16_000

    with pytest.raises(errors.MixedSpeakers, match="two people"):
        service.enroll("call", talk("cori", "john", "cori", "john"))
    assert service.enroll("call", talk("cori", "cori", "cori", "cori")).files == 1


def test_an_enrolment_says_if_its_owner_will_mostly_be_turned_away(service, clip):
    files = [clip("cori", number) for number in (1, 2, 3)]
    easy = service.enroll("cori", files, far=0.1)
    assert (easy.expected_frr < 0.5, easy.warnings) == (True, ())
    calls = [(gsm(resample(read_audio(file).samples, 16_000, 8000)), 8000) for file in files]
    hard = service.enroll("cori", calls, replace=True, far=0.001)
    assert f"turned away about {hard.expected_frr:.0%}" in hard.warnings[0]
