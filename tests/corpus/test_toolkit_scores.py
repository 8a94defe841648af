"""Keys and score files as other toolkits and challenges write them."""

import numpy as np
import pytest

from voxkernel.corpus.scores import read_labelled_scores, read_scores, write_scores
from voxkernel.corpus.trials import read_trials
from voxkernel.errors import BadList

TRIALS = [("id1/x/1", "id1/y/2", 1, 0.81), ("id1/x/1", "id2/z/1", 0, -0.5), ("id2/z/1", "id2/z/3", 1, 2.0)]
SCORES = [score for *_, score in TRIALS]


def text(form):
    rows = ({"m": m, "t": t, "n": n, "s": s, "w": ["nontarget", "target"][n]} for m, t, n, s in TRIALS)
    return "".join(form.format(**row) + "\n" for row in rows)


@pytest.fixture
def key(write):
    return read_trials(write("key", text("{n} {m}.wav {t}.wav")))


FORMS = {
    "SpeechBrain": "{m} {t} {n} {s:f}",
    "3D-Speaker": "{m}.wav {t}.wav {w} {s:.5f}",
    "WeSpeaker": "{m}.wav {t}.wav {s:.5f} {w}",
    "WeSpeaker's AS-norm": "{m}.wav {t}.wav {s:.5f} {w} 21.5 19.25 0.31 0.29",
    "AS-norm of 0 and 1": "{m}.wav {t}.wav {s:.5f} {n} 21.5 19.25 0.31 0.29",
    "VoxCeleb's line and a score": "{n} {m}.wav {t}.wav {s}",
    "SASV": "{m} {t} bonafide {w} {s}",
    "ASVspoof 2021": "{m} {t} alaw ita_tx bonafide {w} notrim eval {s}",
    "commas": "{m},{t},{n},{s}",
    "tabs": "{m}\t{t}\t{w}\t{s}",
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_toolkits_scores_are_read_with_a_key_or_alone(write, key, form):
    path = write("scores", text(form))
    assert read_scores(path, key).scores.tolist() == SCORES
    scores, labels, _ = read_labelled_scores(path)
    assert (scores.tolist(), labels.tolist()) == (SCORES, [True, False, True])


def test_the_first_rows_may_be_a_title_or_other_trials(write, key):
    others = "".join(f"m{n} t{n} 0 0.25\n" for n in range(300))
    path = write("scores", "Scores of today\n" + others + text(FORMS["SpeechBrain"]))
    assert read_scores(path, key).scores.tolist() == SCORES


@pytest.mark.parametrize(
    ("header", "form", "choice"),
    [
        ("", "{m} {t} 7.5 {s}", 4),
        ("", "{m} {t} {w} {s} 7.5", "4"),
        ("", "{m} {t} 7.5 {w} {s}", 5),
        ("", "{m} {t} 7.5 {s} {w}", 4),
        ("model,test,cosine,PLDA\n", "{m},{t},7.5,{s}", "plda"),
        ("model,test,llr,similarity\n", "{m},{t},7.5,{s}", 4),
    ],
)
def test_two_columns_that_could_be_the_score_draw_a_question(write, key, header, form, choice):
    path = write("scores", header + text(form))
    with pytest.raises(BadList, match=r"could be column \d .* or column \d .*--score-column") as caught:
        read_scores(path, key)
    assert "missing" not in str(caught.value)
    assert read_scores(path, key, score_column=choice).scores.tolist() == SCORES
    with pytest.raises(BadList, match="has no column 9"):
        read_scores(path, key, score_column=9)


def test_a_label_is_never_taken_for_a_score_that_cannot_be_read(write, key):
    with pytest.raises(BadList, match="expected"):
        read_scores(write("scores", text("{m} {t} {n} {s}x")), key)


def test_a_number_in_a_name_is_not_a_rival_of_the_score(write):
    key = read_trials(write("key", "m\ttake 3\ttarget\nm\ttake 4\tnontarget\n"))
    assert read_scores(write("scores", "m take 4 -1.5\nm take 3 2.5\n"), key).scores.tolist() == [2.5, -1.5]


def test_scores_of_other_names_are_not_called_missing(write, key):
    with pytest.raises(BadList, match=r"names none of the trials.*begins with 'a b'") as caught:
        read_scores(write("scores", "a b 1.5\n"), key)
    assert "missing" not in str(caught.value)


def test_a_name_without_its_suffix_or_side_is_matched_only_if_it_is_clear(write):
    key = read_trials(write("key", "modelid\tsegmentid\tside\n7\tx.sph\ta\n7\ty.flac\ta\n7\ty.flac\tb\n"))
    assert read_scores(write("s", "7 x 1\n7 y:a 2\n7 y.flac:b 3\n"), key).scores.tolist() == [1, 2, 3]
    for unclear in ("7 x 1\n7 y 2\n7 y:b 3\n", "7 x:b 1\n7 y:a 2\n7 y:b 3\n"):
        with pytest.raises(BadList, match="missing"):
            read_scores(write("s", unclear), key)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "m {t} {attack} {label}"),
        ("", "m {t} F {attack} {label}"),
        ("", "m {t} alaw ita_tx {attack} {label} notrim eval"),
        ("", "m {t} R1 M1 D1 - - - - {label} notrim eval"),
        ("", "m {t} {label}"),
        ("spk\tfilename\tcm-label\tasv-label\n", "m\t{t}\t{attack}\t{label}"),
    ],
)
def test_asvspoofs_keys_have_a_third_class(write, header, form):
    rows = [("t1", "A07", "spoof"), ("t2", "bonafide", "target"), ("t3", "bonafide", "nontarget")]
    key = read_trials(
        write("key", header + "\n".join(form.format(t=t, attack=a, label=x) for t, a, x in rows))
    )
    assert (key.models.values, key.tests.values) == (["m"], ["t1", "t2", "t3"])
    assert (key.labels.tolist(), key.spoofs.tolist()) == ([False, True, False], [True, False, False])
    assert key.without_spoofs().tests.tolist() == ["t2", "t3"]


def test_spoofs_are_scored_all_or_none(write):
    key = read_trials(write("key", "m a target\nm b spoof\nm c spoof\n"))
    assert np.isnan(read_scores(write("s", "m a 1\n"), key).scores).tolist() == [False, True, True]
    with pytest.raises(BadList, match="line 3: the score of 'm c' is missing"):
        read_scores(write("s", "m a 1\nm b 2\n"), key)


def test_scores_written_for_a_list_in_another_encoding_are_read_back_beside_it(write, tmp_path):
    key = read_trials(write("key", "Álvaro à.wav target\n".encode("cp1252")), encoding="cp1252")
    write_scores(tmp_path / "s", key, np.array([1.5]))
    assert (tmp_path / "s").read_text("utf-8-sig") == "Álvaro à.wav 1.5\n"
    assert read_scores(tmp_path / "s", key).scores.tolist() == [1.5]
