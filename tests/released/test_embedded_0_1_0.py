"""Profiles that the embedded model of 0.1.0 made: they score as they did, stay safe, and can move on."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soxr

import voxkernel
from tools import voices
from voxkernel.service.demo import EXAMPLES

SAMPLE = Path(__file__).with_name("0.1.0-embedded")
GOLDEN = json.loads((SAMPLE / "golden.json").read_text())


@pytest.fixture
def service(tmp_path):
    """The sample's store, with its model put back: the repository keeps only one copy of that."""
    path = shutil.copy(SAMPLE / "store.db", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE models SET archive = ?", [(SAMPLE / "model.vox").read_bytes()])
    with voxkernel.Service(path) as service:
        yield service


def at_rate(file, rate):
    return soxr.resample(voices.clip(file.removesuffix(".opus")), voices.RATE, rate), rate


def interpolated(name):
    low, _ = at_rate(name, 8000)
    return np.interp(np.arange(2 * len(low)) / 2, np.arange(len(low)), low), voices.RATE


def test_speakers_and_pass_phrases_score_as_they_did(service):
    for name, file, rate, score in GOLDEN["verify"]:
        assert service.verify(name, at_rate(file, rate), adapt=False).score == pytest.approx(score, abs=0.01)
    calls = at_rate("john-1", 8000), at_rate("john-4", 8000)
    decision = voxkernel.compare(*calls, model=SAMPLE / "model.vox")
    assert decision.score == pytest.approx(GOLDEN["compare_calls"], abs=0.01)


def test_words_are_still_recognised(service):
    words = voxkernel.Words(service.store)
    [user] = words.users()
    for file, *_ in GOLDEN["words"]:
        result = words.recognize(user, EXAMPLES / file, forced=True)
        assert result.word == Path(file).parent.name


def test_owners_get_in_but_nothing_is_learnt_and_they_are_marked(service):
    for name, file in ("john", "john-4.opus"), ("cori", "words/cori/water/4.opus"):
        decision = service.verify(name, EXAMPLES / file)
        assert (decision.accepted, decision.adapted) == (True, False)
    assert [person.enrol_again for person in service.speakers.list()] == [True, True]


def test_a_match_that_is_the_channels_is_rejected_with_enrol_again():
    old = {"model": SAMPLE / "model.vox", "far": 0.001}
    decision = voxkernel.compare(interpolated("john-1"), interpolated("cori-1"), **old)
    assert decision.score > decision.threshold
    assert (decision.accepted, decision.reason) == (False, "enrol_again")
    assert (
        voxkernel.compare(EXAMPLES / "john-1.opus", EXAMPLES / "cori-1.opus", **old).reason == "other_voice"
    )


def test_what_was_enrolled_does_not_log_in(service):
    for name, file in ("john", "john-1"), ("cori", "words/cori/water/1"):
        assert service.verify(name, EXAMPLES / f"{file}.opus").reason == "replay"
    assert service.verify("cori", EXAMPLES / "words/cori/water/4.opus").reason != "replay"


def test_a_vouched_recording_moves_the_person_and_rollback_undoes_that(service):
    before = service.verify("john", EXAMPLES / "john-4.opus").score
    assert not service.adapt("john", EXAMPLES / "john-5.opus").enrol_again
    moved = service.verify("john", EXAMPLES / "john-4.opus", adapt=False, allow_repeats=True)
    assert moved.accepted
    assert moved.score == voxkernel.compare(EXAMPLES / "john-5.opus", EXAMPLES / "john-4.opus").score
    assert service.speakers.rollback("john").enrol_again
    assert service.verify("john", EXAMPLES / "john-4.opus").score == before


def test_a_pass_phrase_moves_once_it_has_three_vouched_takes(service):
    takes = [voices.clip(f"words/cori/water/{take}", speed) for take, speed in ((4, 1), (5, 1), (1, 1.12))]
    marks = [service.adapt("cori", (take, voices.RATE)).enrol_again for take in takes]
    assert marks == [True, True, False]
    assert service.verify("cori", EXAMPLES / "words/cori/water/2.opus", adapt=False, allow_repeats=True)
    assert not service.verify("cori", EXAMPLES / "words/cori/music/2.opus", adapt=False)
