import json
import secrets
import time

import pytest

from tools import voices
from voxkernel import errors
from voxkernel.cli.app import main
from voxkernel.service import challenges
from voxkernel.service.demo import EXAMPLES

WORDS = voices.PROMPTS


def said(voice, words, take, pause=0.0):
    return voices.prompts(voice, words, take, pause), voices.RATE


def takes_of(voice):
    return {word: [said(voice, [word], take) for take in (1, 2, 3)] for word in WORDS}


@pytest.fixture
def john(service):
    service.enroll("john", prompts=takes_of("john"))
    return service


def answer(service, voice="john", change=list, take=4, **options):
    drawn = service.challenge("john")
    return service.verify(
        "john", said(voice, change(drawn.prompt), take, **options), challenge=drawn.challenge
    )


def test_only_that_voice_with_those_words_in_that_order_is_accepted(john):
    assert answer(john)
    assert answer(john, take=5, pause=0.4)
    assert not answer(john, voice="cori")
    for change in (lambda words: [*words[1:], words[0]], lambda words: words[1:], lambda words: words[:1]):
        assert answer(john, change=change).reason == "wrong_words"
    assert john.speakers.show("john").rejections == 4


def test_a_challenge_is_good_once_for_two_minutes_and_for_one_name(john, monkeypatch):
    john.enroll("cori", prompts=takes_of("cori"))
    first, late, others = john.challenge("john"), john.challenge("john"), john.challenge("cori")
    assert john.verify("john", said("john", first.prompt, 4), challenge=first.challenge)
    for drawn in first, others:
        with pytest.raises(errors.BadChallenge):
            john.verify("john", said("john", drawn.prompt, 4), challenge=drawn.challenge)
    monkeypatch.setattr(time, "time", lambda: late.expires.timestamp() + 1)
    with pytest.raises(errors.BadChallenge):
        john.verify("john", said("john", late.prompt, 4), challenge=late.challenge)


def test_challenges_differ_and_cannot_be_drawn_without_end(john):
    drawn = [john.challenge("john") for _ in range(challenges.MOST_OPEN)]
    assert len({each.prompt for each in drawn}) > 50
    with pytest.raises(errors.UnusableAudio):  # which is no attempt, so it must not make room
        john.verify("john", b"no audio", challenge=drawn[0].challenge)
    with pytest.raises(errors.Locked):
        john.challenge("john")
    john.speakers.unlock("john")
    assert answer(john)


def test_an_order_that_was_met_is_not_asked_for_again(john, monkeypatch):
    orders = iter([[0, 1, 2, 3, 4], [0, 1, 2, 3, 4], [4, 3, 2, 1, 0]])
    monkeypatch.setattr(secrets.SystemRandom, "sample", lambda *_: next(orders))
    assert answer(john)
    assert john.challenge("john").prompt == tuple(WORDS[4::-1])


def test_prompts_are_one_persons_and_no_take_counts_twice(john):
    own, others = takes_of("john"), takes_of("cori")
    with pytest.raises(errors.RepeatedAudio):
        john.enroll("john", prompts={"water": own["water"]}, append=True)
    with pytest.raises(errors.MixedSpeakers):
        john.enroll("john", prompts={"new": others["water"]}, append=True)
    with pytest.raises(errors.MixedSpeakers, match="'coffee'"):
        john.enroll("both", prompts=own | {word: others[word] for word in WORDS[:3]})


def test_replacing_one_kind_keeps_the_prompts_and_must_be_the_same_person(john, clip):
    with pytest.raises(errors.MixedSpeakers):
        john.enroll("john", [clip("cori", 1), clip("cori", 2)], replace=True)
    assert john.enroll("john", clip("john", 3), replace=True).systems == ("speaker", "prompts")


def test_one_name_holds_speech_a_pass_phrase_and_prompts_of_one_person(john, clip):
    def phrase(voice, take):
        return EXAMPLES / f"words/{voice}/music/{take}.opus"

    with pytest.raises(errors.MixedSpeakers):
        john.enroll("ljspeech", prompts=takes_of("john"))
    john.enroll("john", [phrase("john", take) for take in (1, 2, 3)], passphrase=True)
    assert john.speakers.show("john").systems == ("speaker", "passphrase", "prompts")
    assert john.verify("john", clip("john", 4))
    assert john.verify("john", phrase("john", 5))
    assert not john.verify("john", clip("john", 5), passphrase=True)
    assert answer(john)


def test_too_few_words_or_takes_are_refused(service):
    takes = takes_of("cori")
    for prompts, cause in (
        ({"music": takes["music"]}, "not 1"),
        (takes | {"water": takes["water"][:2]}, "water"),
    ):
        with pytest.raises(errors.BadRequest, match=cause):
            service.enroll("cori", prompts=prompts)
    with pytest.raises(errors.BadRequest, match="prompts"):
        service.challenge("john")


def test_the_commands(path, tmp_path, write_wav, capsys):
    def run(*words):
        return main([*map(str, words), "--store", str(path), "--json"]), json.loads(capsys.readouterr().out)

    for word, takes in takes_of("cori").items():
        for number, (samples, _) in enumerate(takes):
            write_wav(tmp_path / f"takes/{word}/{number}.wav", samples)
    assert run("enroll", "cori", "--prompts", tmp_path / "takes")[1]["systems"] == ["prompts"]
    drawn = run("challenge", "cori")[1]
    write_wav(tmp_path / "answer.wav", said("cori", drawn["prompt"], 4)[0])
    statuses = [
        run("verify", "cori", tmp_path / "answer.wav", "--challenge", drawn["challenge"])[0] for _ in "12"
    ]
    assert statuses == [0, 2]
