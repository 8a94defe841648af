import numpy as np
import pytest

from voxkernel.errors import BadRequest
from voxkernel.experiments.plots import confusion_plot, save_confusion_plot


def test_a_good_vocabulary_passes(taught):
    check = taught.check("ana")
    assert (check.accuracy, check.tested, check.confusable, check.suspects) == (1, 12, (), ())
    assert check.accuracy_interval == pytest.approx((12 / (12 + 1.96**2), 1), abs=1e-3)
    assert (check.confusion == 3 * np.eye(4)).all()


@pytest.mark.parametrize(("stray", "sounds_like"), [("music", "music"), ("coffee", None)])
def test_the_wrong_take_is_named_and_no_other(words, voice, stray, sounds_like):
    examples = {word: [voice.path(word, take) for take in (1, 2, 3)] for word in ("music", "water", "window")}
    examples["water"][1] = voice.path(stray, 4)
    words.teach("ana", examples)
    found = [(suspect.word, suspect.take, suspect.sounds_like) for suspect in words.check("ana").suspects]
    assert found == [("water", 2, sounds_like)]


@pytest.mark.parametrize("takes", [1, 2])
def test_two_names_for_one_sound_are_confusable(words, voice, takes):
    examples = {word: [voice.path(word, take + 1) for take in range(takes)] for word in voice.words}
    words.teach("ana", {**examples, "daughter": [voice.path("water", take + 3) for take in range(takes)]})
    check = words.check("ana")
    assert check.confusable[0].words == ("water", "daughter")
    assert not any("coffee" in pair.words for pair in check.confusable)
    assert (check.accuracy is None, len(check.untested)) == ((True, 5) if takes == 1 else (False, 0))


@pytest.mark.filterwarnings("error")
def test_the_plot_shows_any_label_as_it_is(words, voice, tmp_path):
    labels = ["$x^{$", "水", "<ماء>", "_on"]
    pairs = zip(labels, voice.words, strict=True)
    words.teach("ana", {label: [voice.path(word, 1), voice.path(word, 2)] for label, word in pairs})
    check = words.check("ana")
    assert [text.get_text() for text in confusion_plot(check).axes[0].get_yticklabels()] == labels
    save_confusion_plot(check, tmp_path / "plot.svg")
    assert "&lt;ماء&gt;" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    with pytest.raises(BadRequest, match="must end in"):
        save_confusion_plot(check, tmp_path / "plot.db")


def test_check_counts_what_recognize_would_answer_and_says_what_to_do(words, voice):
    examples = {word: [voice.path(word, 1), voice.path(word, 2)] for word in ("music", "water")}
    examples |= {
        "odd": [voice.vowel("a", 0.5, 0), voice.vowel("i", 0.5, 0)],
        "once": [voice.path("window", 1)],
    }
    words.teach("ana", examples)
    answers = []
    for word, takes in list(examples.items())[:3]:
        for at, held in enumerate(takes):
            words.teach(f"{word}{at}", {**examples, word: [takes[1 - at]]})
            answers.append(words.recognize(f"{word}{at}", held).word == word)
    check = words.check("ana")
    assert check.accepted == np.mean(answers) < 1
    assert [advice.word for advice in check.advice if advice.do == "add_take"] == ["odd", "once"]
