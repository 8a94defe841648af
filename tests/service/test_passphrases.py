from dataclasses import replace

import numpy as np
import pytest

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.cli.app import main
from voxkernel.errors import BadRequest, MissingSystem, MixedSpeakers, NoSpeech, RepeatedAudio, TooLarge
from voxkernel.frontend.speech import detect_speech
from voxkernel.service.demo import EXAMPLES
from voxkernel.system.model import Model, embedded_model
from voxkernel.training.augmentation.conditions import augment


def take(number, voice="john", word="window"):
    return EXAMPLES / "words" / voice / word / f"{number}.opus"


@pytest.fixture
def door(service):
    service.enroll("door", [take(number) for number in (1, 2, 3)], passphrase=True)
    return service


def test_both_the_voice_and_the_phrase_must_be_right(door):
    assert door.verify("door", take(4))
    assert not door.verify("door", take(4, word="water"))
    assert not door.verify("door", take(4, voice="cori"))
    person = door.speakers.show("door")
    assert (person.system, person.more_speech_seconds) == ("passphrase", 0)


def test_level_silence_and_a_telephone_rate_keep_the_owner_in(door):
    samples = read_audio(take(4)).samples
    score = door.verify("door", take(4), adapt=False, allow_repeats=True).score
    assert door.verify(
        "door", (samples / 10, 16_000), adapt=False, allow_repeats=True
    ).score == pytest.approx(score, abs=0.1)
    assert door.verify("door", (np.pad(samples, 32_000), 16_000), adapt=False, allow_repeats=True)
    called = door.verify("door", (resample(samples, 16_000, 8000), 8000), allow_repeats=True)
    assert (called.accepted, called.condition) == (True, "crossed")


@pytest.mark.parametrize(
    ("last", "refusal"),
    [
        (take(3, word="music"), MixedSpeakers),
        (take(3, voice="cori"), MixedSpeakers),
        (take(1), RepeatedAudio),
    ],
)
def test_an_odd_take_is_named_and_can_be_forced(last, refusal, service):
    with pytest.raises(refusal) as raised:
        service.enroll("door", [take(1), take(2), last], passphrase=True)
    assert str(raised.value).startswith(str(last))
    assert service.enroll("door", [take(1), take(2), last], passphrase=True, force=True).files == 3


def test_three_takes_are_needed_and_more_can_follow(door):
    with pytest.raises(BadRequest, match="3 takes"):
        door.enroll("gate", [take(1), take(2)], passphrase=True, force=True)
    with pytest.raises(BadRequest, match="3 takes"):
        door.enroll("john", take(4), passphrase=True, append=True)
    with pytest.raises(MixedSpeakers):
        door.enroll("door", [take(4), take(4, word="music")], append=True)
    assert door.enroll("door", [take(4), take(5)], append=True).files == 5


def test_what_is_no_phrase_is_refused(door, clip, rng):
    beep = np.pad(np.sin(np.arange(8000) * 0.3), 4000) / 2
    for samples in (np.zeros(16_000), beep, rng.normal(0, 0.1, 32_000)):
        with pytest.raises(NoSpeech):
            door.verify("door", (samples.astype(np.float32), 16_000))
    with pytest.raises(TooLarge, match="at most 15 s"):
        door.verify("door", (np.tile(read_audio(clip("john", 1)).samples, 5), 16_000))


def test_a_sentence_and_a_sliver_of_a_word_both_serve(service, clip):
    sentence = read_audio(clip("john", 1))
    service.enroll(
        "long",
        [replace(sentence, rate=rate) for rate in (15_800, 16_000, 16_200)],
        passphrase=True,
        force=True,
    )
    assert service.verify("long", replace(sentence, rate=16_100), allow_repeats=True)
    assert not service.verify("long", clip("john", 2))

    def sliver(number):
        samples = read_audio(take(number, word="water")).samples
        return np.pad(samples[np.abs(samples).argmax() - 1200 :][:2400], 4000), 16_000

    service.enroll("short", [sliver(number) for number in (1, 2, 3)], passphrase=True, force=True)
    assert service.verify("short", sliver(4)).speech_seconds < 0.25


def test_identify_leaves_pass_phrases_out(door, clip):
    assert door.identify(clip("john", 3)).searched == 2


def test_a_model_without_the_system_says_so_and_with_it_grows_little(tmp_path):
    whole = embedded_model()
    plain = Model.of("plain", "speaker", whole.system(), {})
    assert len(whole.to_bytes()) - len(plain.to_bytes()) < 2_000_000
    with pytest.raises(MissingSystem, match="no passphrase system"):
        voxkernel.enroll(
            "door", [take(n) for n in (1, 2, 3)], passphrase=True, store=tmp_path / "s", model=plain
        )


def test_the_commands_give_the_services_score(door, tmp_path, capsys):
    (tmp_path / "enroll.csv").write_text("model,path\n" + "".join(f"door,{take(n)}\n" for n in (1, 2, 3)))
    (tmp_path / "trials.csv").write_text(f"model,test\ndoor,{take(4)}\n")
    lists = ["--enroll", tmp_path / "enroll.csv", "--trials", tmp_path / "trials.csv"]
    assert main(list(map(str, ["score", "--passphrase", *lists, "-o", tmp_path / "scores"]))) == 0
    score = float((tmp_path / "scores").read_text().split()[-1])
    assert score == pytest.approx(door.verify("door", take(4)).score, abs=1e-3)
    store = ["--store", tmp_path / "other.db"]
    assert main(list(map(str, ["enroll", "door", *map(take, (1, 2, 3)), "--passphrase", *store]))) == 0
    assert "a pass-phrase, from 3 takes" in capsys.readouterr().out


def test_a_word_that_drowns_in_steady_noise_is_refused(door, rng):
    noisy = augment(read_audio(take(4, "cori", "music")), "noisy", setup=28, rng=rng)  # a loud hiss
    assert detect_speech(noisy).quality.seconds
    with pytest.raises(NoSpeech, match="stands out"):
        door.verify("door", noisy)
