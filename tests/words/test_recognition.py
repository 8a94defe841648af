import csv

import numpy as np
import pytest
import soxr

from voxkernel.errors import BadRequest, NoSpeech, TooLarge, UnknownName


@pytest.mark.parametrize("method", ["kernel", "dtw", "hmm"])
def test_each_method_knows_new_takes(taught, voice, method):
    for word in voice.words:
        result = taught.recognize("ana", voice.path(word, 4), method=method)
        assert result and result.word == word
        assert sorted(other.word for other in result.runners_up) == sorted(set(voice.words) - {word})
        assert result.confidence > 0.5 > result.runners_up[0].confidence


def with_pause(samples, voice):
    return np.insert(samples, len(samples) // 2, voice.quiet(1.5)), 16000


def slowed(samples, voice):
    grains = samples[: len(samples) // 400 * 400].reshape(-1, 400)
    return np.repeat(grains * np.hanning(400) ** 0.2, 3, axis=0).ravel(), 16000


def in_noise(samples, voice):
    padded = np.pad(samples, 5000)
    return padded + voice.quiet(len(padded) / 16000 + 1)[: len(padded)] * 1e4 * padded.std() / 3.2, 16000


def by_telephone(samples, voice):
    return soxr.resample(samples, 16000, 8000), 8000


def faint(samples, voice):
    return samples / 300, 16000


def after_a_click(samples, voice):
    return np.r_[voice.quiet(1), 9e3 * voice.quiet(0.01), voice.quiet(1), samples, voice.quiet(3)], 16000


@pytest.mark.parametrize("change", [with_pause, slowed, in_noise, by_telephone, faint, after_a_click])
def test_a_word_survives(taught, voice, change):
    heard = [
        taught.recognize("ana", change(voice.samples(w, 5), voice), forced=True).word for w in voice.words
    ]
    assert tuple(heard) == voice.words


@pytest.mark.parametrize(
    ("seconds", "manner"),
    [(1.0, {}), (1.0, {"margin": 0}), (0.6, {"whispered": True}), (0.2, {}), (0.2, {"margin": 0})],
    ids=["lone vowel", "vowel with no quiet", "whisper", "0.2 s", "0.2 s with no quiet"],
)
def test_sounds_that_are_not_speech_can_be_words(words, voice, seconds, manner):
    words.teach("bo", {v: [voice.vowel(v, seconds, seed, **manner) for seed in range(3)] for v in "ai"})
    heard = [words.recognize("bo", voice.vowel(v, 1.2 * seconds, 7, **manner)).word for v in "aiu"]
    assert heard == ["a", "i", None]


def test_one_take_of_one_word_is_a_switch(words, voice):
    words.teach("bo", {"water": [voice.path("water", 1)]})
    assert [words.recognize("bo", voice.path(w, 2)).word for w in voice.words] == [None, None, "water", None]


def test_an_untaught_sound_is_nobody_s_unless_forced(taught, voice):
    result = taught.recognize("ana", voice.vowel("i", 0.5, 0))
    assert not result and result.word is None and result.confidence < 0.5
    assert taught.recognize("ana", voice.vowel("i", 0.5, 0), forced=True).word == result.runners_up[0].word


def test_silence_and_long_recordings_are_refused(taught, voice):
    for silence in np.zeros(16000), voice.quiet(2):
        with pytest.raises(NoSpeech, match="silent"):
            taught.recognize("ana", (silence, 16000))
    with pytest.raises(TooLarge, match="words listen"):
        taught.recognize("ana", (voice.quiet(61), 16000))


def test_a_bad_file_is_reported_in_its_place(taught, voice):
    batch = [voice.path("water", 4), b"not audio", "missing.wav", voice.path("music", 4)]
    results = taught.recognize_each("ana", batch)
    assert [result.word for result in results] == ["water", None, None, "music"]
    assert [result.error for result in results[1:3]] == ["unreadable", "bad_request"]


def test_wrong_calls_are_named(taught, voice):
    with pytest.raises(UnknownName, match="'anna' has no words"):
        taught.recognize("anna", voice.path("water", 4))
    for options in {"method": "svm"}, {"min_confidence": 50}, {"min_confidence": float("nan")}:
        with pytest.raises(BadRequest):
            taught.recognize("ana", voice.path("water", 4), **options)


def test_real_speech_from_three_takes(words, shared):
    folder = shared / "speech" / "words-arabic"
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["speaker"] == "ar07"]
    known = sorted({row["word"] for row in rows})[:30]
    words.teach(
        "u", [(r["word"], folder / r["path"]) for r in rows if int(r["take"]) <= 3 and r["word"] in known]
    )
    tests = [row for row in rows if int(row["take"]) > 3]
    results = words.recognize_each("u", [folder / row["path"] for row in tests])
    pairs = [(row["word"], result.word) for row, result in zip(tests, results, strict=True)]
    assert np.mean([said == heard for said, heard in pairs if said in known]) > 0.9
    assert np.mean([heard is None for said, heard in pairs if said not in known]) > 0.8


def test_a_phrase_with_one_other_word_is_not_that_phrase(words, shared):
    folder = shared / "reports" / "like-phrases"
    words.teach("sam", folder / "takes")
    assert words.recognize("sam", folder / "rotate-no.opus").word is None


def test_the_more_a_person_s_takes_differ_the_further_a_word_may_stray(words, voice):
    def stretch(word, take, speed):
        return voice.samples(word, take), round(16000 * speed)

    for user, speeds in ("steady", (1, 1)), ("unsteady", (0.88, 1.12)):
        words.teach(user, {w: [stretch(w, n, x) for n, x in enumerate(speeds, 1)] for w in voice.words})
    steady, unsteady = (
        words._recognizer(user, "kernel").match(words._vocabulary("steady").takes[0].sound).judge.threshold()
        for user in ("steady", "unsteady")
    )
    assert unsteady > steady + 0.1
