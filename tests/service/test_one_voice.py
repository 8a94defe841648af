"""A second talker, and music, in recordings that are decided on or learnt from."""

import numpy as np
import pytest

from tools import voices
from tools.train_music_detector import RATE as TUNE_RATE
from tools.train_music_detector import tune
from voxkernel import errors
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.embedders.onnx import load_network
from voxkernel.system import talkers

RATE = 16_000


@pytest.fixture
def sound(clip):
    return lambda voice, number: read_audio(clip(voice, number)).samples


def in_turns(first, second, seconds=2.5):
    turn = int(seconds * RATE)
    return np.concatenate([x[at : at + turn] for at in range(0, len(first), turn) for x in (first, second)])


def test_the_talker_detector_was_fitted_to_the_embedded_network():
    assert talkers.detector().network == load_network("embedded").digest


def test_every_decision_refuses_two_talkers_and_counts_no_attempt(service, clip, sound):
    both = in_turns(sound("ljspeech", 3), sound("cori", 3)), RATE
    for decide in (
        lambda: service.verify("ljspeech", both),
        lambda: service.identify(both),
        lambda: service.compare(clip("ljspeech", 1), both),
        lambda: service.compare(both, clip("ljspeech", 1)),
    ):
        with pytest.raises(errors.MixedSpeakers, match="timeline"):
            decide()
    with pytest.raises(errors.MixedSpeakers, match="--force"):
        service.adapt("ljspeech", both)
    assert service.speakers.show("ljspeech").attempts == ()


def test_a_long_monologue_is_one_talker(service):
    service.enroll("cori", (voices.speech("cori", 120), RATE))
    assert service.speakers.show("cori").speech_seconds > 90


@pytest.mark.usefixtures("wide_gate")
def test_a_guests_few_words_are_not_learnt_even_if_they_go_unnoticed(service, sound, monkeypatch):
    monkeypatch.setattr(talkers.TalkerDetector, "has_several", lambda *_: False)
    with_guest = np.concatenate([sound("john", 3), sound("cori", 3)[: 2 * RATE], sound("john", 4)])
    decision = service.verify("john", (with_guest, RATE))
    assert (decision.accepted, decision.adapted) == (True, False)
    assert service.verify("john", (sound("john", 5), RATE)).adapted


def test_music_is_not_speech_alone_or_around_a_voice(service, sound):
    rng, alone = np.random.default_rng(12345), service.enroll("cori", (sound("cori", 1), RATE))
    for _ in range(5):
        music = resample(tune(rng), TUNE_RATE, RATE) * np.float32(0.05)
        with pytest.raises((errors.NoSpeech, errors.TooLittleSpeech)):
            service.enroll("nobody", (np.tile(music, 3), RATE))
        held = service.enroll("cori", (np.r_[music, sound("cori", 1), music], RATE), replace=True)
        assert held.speech_seconds == pytest.approx(alone.speech_seconds, abs=1.5)


def test_the_reported_guest_and_stranger_stay_out(service, shared):
    folder = shared / "reports/two-talkers"
    service.enroll("ann", sorted(folder.glob("ann-[123].opus")))
    for decide in (lambda file: service.verify("ann", file), service.identify):
        with pytest.raises(errors.MixedSpeakers, match="timeline"):
            decide(folder / "ann-and-guest.opus")
    folder = shared / "reports/append"
    service.enroll("anne", sorted(folder.glob("ann-*.opus")))
    with pytest.raises(errors.MixedSpeakers):
        service.enroll("anne", sorted(folder.glob("stranger-[123].opus")), append=True)
    assert not service.verify("anne", folder / "stranger-4.opus")
    assert not service.compare(*sorted((shared / "reports/high-voices").iterdir()))
