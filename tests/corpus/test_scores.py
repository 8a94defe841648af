import csv
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from voxkernel.corpus.scores import read_labelled_scores, read_scores, write_scores
from voxkernel.corpus.trials import read_trials
from voxkernel.errors import BadList

KEY = "m a.wav target\nm dir/b c.wav nontarget\n"
names = st.text(" ,;\"'=+-@#:./aé01m", min_size=1, max_size=6).map(str.strip).filter(bool)
scores = st.floats(-1e30, 1e30) | st.just(-np.inf)


def test_the_file_is_model_test_score_in_trial_order(write, tmp_path):
    trials = read_trials(write("trials", "n b.wav\nm a.wav\n"))
    write_scores(tmp_path / "out", trials, np.array([1.5, -np.inf]), np.array([True, False]))
    assert (tmp_path / "out").read_text() == "n b.wav 1.5 accept\nm a.wav -inf reject\n"


@given(st.lists(st.tuples(names, names, scores), min_size=1, max_size=5), st.booleans())
@example([("=1+1", "a;@b", 1.0), ("'=1+1", "-x", 2.0), ("#", "1", 0.0)], False)
def test_any_names_round_trip_exactly_and_carry_no_formula(tmp_path_factory, rows, decide):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("model", "test"), *(row[:2] for row in rows)])
    trials, values = read_trials(path), np.array([row[2] for row in rows])
    write_scores(path, trials, values, values > 0 if decide else None)
    scored = read_scores(path, trials)
    assert scored.scores.tolist() == values.tolist()
    assert scored.decisions.tolist() == (values > 0).tolist() if decide else scored.decisions is None
    for cell in re.split(r"[,;\t\n]", path.read_text("utf-8")):
        assert not re.match(r'[" ]*[=+@-]', cell) or cell in map(repr, values.tolist())


@pytest.mark.parametrize(
    "text",
    [
        "m dir/b c.wav -2\nother a.wav 9\nm a.wav 1.5\n",
        "m a.wav 1,5\r\nm dir\\b c.wav \N{MINUS SIGN}2,0\r\n",
        "m;./a.wav;1,5\nm;dir/b c.wav;-2\n",
        "Score,Model,Test\n15e-1,m,a.wav\n-2,m,dir/b c.wav\n",
        "1.5 m a.wav\n-2 m dir/b c.wav\n",
        "m a.wav 1.5 target\nm dir/b c.wav -2 nontarget\n",
    ],
)
def test_scores_are_joined_on_the_pair(write, text):
    assert read_scores(write("scores", text), read_trials(write("key", KEY))).scores.tolist() == [1.5, -2]


def test_scores_of_a_nist_index_join_its_key(write):
    key = read_trials(write("key", "7,tabcd,a,target\n7,tabcd,b,nontarget\n"))
    text = "7 call/tabcd.sph:B 2\n7 call/tabcd.sph:A 1\n"
    assert read_scores(write("scores", text), key).scores.tolist() == [1, 2]


def test_a_trial_that_the_list_repeats_may_be_scored_as_often(write):
    trials = read_trials(write("trials", "m a\nm b\nm a\n"))
    assert read_scores(write("twice", "m b 2\nm a 1\nm a 3\n"), trials).scores.tolist() == [1, 2, 3]
    assert read_scores(write("once", "m b 2\nm a 1\n"), trials).scores.tolist() == [1, 2, 1]


def test_missing_repeated_and_nan_scores_are_named_together(write):
    with pytest.raises(BadList) as caught:
        read_scores(write("scores", "m a.wav nan\nm a.wav 1\n"), read_trials(write("key", KEY)))
    assert "scores, line 1: the score is 'nan'" in str(caught.value)
    assert "scores, line 2: repeated score for 'm a.wav'" in str(caught.value)
    assert "key, line 2: the score of 'm dir/b c.wav' is missing" in str(caught.value)


@pytest.mark.parametrize(
    "text", ["score,label\n0.5,1\n-1,2\n", "0.5 target\n-1 nontarget\n", "1;0,5\n0;-1,00\n"]
)
def test_a_score_file_may_be_its_own_key(write, text):
    values, labels, _ = read_labelled_scores(write("scores", text))
    assert (values.tolist(), labels.tolist()) == ([0.5, -1], [True, False])


def test_three_classes_are_refused(write):
    with pytest.raises(BadList, match="labels 0 and 2"):
        read_labelled_scores(write("scores", "score,label\n1,0\n2,1\n3,2\n"))
