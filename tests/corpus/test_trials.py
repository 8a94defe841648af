from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from voxkernel.audio.recording import Clip
from voxkernel.corpus.corpora import read_corpus
from voxkernel.corpus.enrolments import read_experiment
from voxkernel.corpus.scores import read_labelled_scores
from voxkernel.corpus.trials import read_trials
from voxkernel.errors import BadList


@pytest.mark.parametrize(
    ("text", "model", "test", "label"),
    [
        ("007 a.wav target", "007", "a.wav", True),
        ("  007\t a.wav   NonTarget ", "007", "a.wav", False),
        ("1 0 0", "1", "0", False),
        ("1 id1/x/1.wav id1/y/2.wav", "id1/x/1.wav", "id1/y/2.wav", True),
        ("0 my dir/a.wav my dir/b c.wav", "my dir/a.wav", "my dir/b c.wav", False),
        ("m my dir/Smith, J.wav target", "m", "my dir/Smith, J.wav", True),
        ('"Mary Ann" a.wav imp', "Mary Ann", "a.wav", False),
        ("John F\ttake a\ttarget", "John F", "take a", True),
        ("m,my file.wav,TRUE", "m", "my file.wav", True),
        ("m a.wav target phone", "m", "a.wav", True),
        ("m a.wav", "m", "a.wav", None),
        ("32707 f call/tabcd.sph:B", "32707", "call/tabcd.sph:B", None),
        ("32707 f tabcd A", "32707", "tabcd:a", None),
        ("modelid,seg,ch,type,scored\n32707,tabcd,b,nontarget,Y", "32707", "tabcd:b", False),
        ("modelid\tsegment\tside\ttargettype\n1001\tdtab_sre16\ta\ttarget", "1001", "dtab_sre16:a", True),
        ("Speaker test list\n\n# made today\nm1 a.wav target", "m1", "a.wav", True),
        ("# model test label\nm a b.wav target", "m", "a b.wav", True),
        ("Label;Test;Model;Room\n0;a.wav;m;hall", "m", "a.wav", False),
    ],
)
def test_each_form_of_trial(write, text, model, test, label):
    trials = read_trials(write("trials", text))
    assert (trials.models.tolist(), trials.tests.tolist()) == ([model], [test])
    assert trials.labels is None if label is None else trials.labels.tolist() == [label]


@pytest.mark.parametrize(
    ("first", "cause"),
    [("m0 u0 targt", "line 1: the label is 'targt'"), ("m0 u0", "line 1: the label is ''")],
)
def test_a_faulty_first_trial_is_not_taken_for_a_title(write, first, cause):
    with pytest.raises(BadList, match=cause):
        read_trials(write("trials", f"{first}\nm1 u1 target\nm2 u2 nontarget\n"))


def test_a_trial_cannot_have_both_labels(write):
    with pytest.raises(BadList, match="line 2: 'm a' is a target on another line"):
        read_trials(write("trials", "m a target\nm a nontarget\n"))


def test_pairs_follow_the_trials_and_names_may_hold_spaces(write):
    a, b, c = write("a.wav"), write("b b.wav"), write("c.wav")
    enroll = write(
        "enroll.csv", "model,path,sex\nunused,a.wav,\nbob,c.wav,M\nMary Ann,a.wav,F\nMary Ann,c.wav,F\n"
    )
    experiment = read_experiment(enroll, write("trials", "Mary Ann b b.wav\nbob a.wav\nbob b b.wav\n"))
    assert experiment.enrolments == [[Clip(a, sex="f"), Clip(c, sex="f")], [Clip(c, sex="m")]]
    assert experiment.tests == [Clip(b), Clip(a)]
    assert experiment.pairs.tolist() == [[0, 0], [1, 1], [1, 0]]


def test_the_faults_of_both_lists_come_together(write):
    write("a.wav")
    enroll, trials = write("enroll", "m gone.wav\n"), write("trials", "m a.wav\nwho a.wav\nm lost.wav\n")
    with pytest.raises(BadList, match=r"(?s)3 faults.*line 1: 'gone.*line 2: the model 'who'.*line 3: 'lost"):
        read_experiment(enroll, trials)


def test_voxceleb_trials_need_no_enrolment_list(write):
    a, b = write("wav/id1/x/1.wav"), write("wav/id2/y/1.wav")
    experiment = read_experiment(None, write("trials", "0 id1/x/1.wav id2/y/1.wav\n"), root=a.parents[2])
    assert (experiment.enrolments, experiment.tests) == ([[Clip(a)]], [Clip(b)])


@pytest.mark.parametrize(
    "trials", ["7 f call/tc.sph:B", "7,tc,b,target,Y", "modelid\tsegment\tside\n7\ttc\tb"]
)
def test_nist_lists_find_their_sides_under_the_root(write, tmp_path, trials):
    a, b, c = (write(f"data/call/t{name}.sph") for name in "abc")
    enroll = write("core.trn", "7 f call/ta.sph:A,call/tb.sph:B\n")
    experiment = read_experiment(enroll, write("trials", trials), root=tmp_path / "data")
    assert experiment.enrolments == [[Clip(a, 1, sex="f"), Clip(b, 2, sex="f")]]
    assert [(clip.source, clip.channel) for clip in experiment.tests] == [(c, 2)]


def test_kaldi_directories_give_the_enrolments_and_the_tests(write, tmp_path):
    a, b = write("a.wav"), write("b.wav")
    write("enroll/wav.scp", f"e1 {a}\n"), write("enroll/utt2spk", "e1 ann\n")
    write("test/wav.scp", f"t1 {b}\n"), write("test/utt2spk", "t1 t1\n")
    for trials, tests in (
        (write("test/trials", "ann t1\n"), None),
        (write("t", "ann t1\n"), tmp_path / "test"),
    ):
        experiment = read_experiment(tmp_path / "enroll", trials, tests=tests)
        assert (experiment.enrolments, experiment.tests) == ([[Clip(a)]], [Clip(b)])


def test_a_trials_columns_describe_its_test_where_they_agree(write):
    a = write("a.wav")
    text = (
        "model,test,sex,condition,start\na.wav,a.wav,f,Phone,0\n./a.wav,a.wav,m,Phone,0\na.wav,a.wav,f,,5\n"
    )
    experiment = read_experiment(None, write("trials", text))
    assert experiment.tests == [Clip(a, start=0, condition="phone"), Clip(a, start=5, sex="f")]
    assert experiment.pairs[:, 1].tolist() == [0, 0, 1]


PIECES = [
    *'\n\n\t,,; "#:~\\',
    "path",
    "speaker",
    "model",
    "test",
    "start",
    "score",
    "label",
    "a.wav",
    "target",
]


@given(
    st.lists(st.sampled_from([*PIECES, "1", "0", "f", "nan"]) | st.text(max_size=2), max_size=30).map("".join)
)
@example("path,speaker\n" + "x" * 5000 + ",s\n")
def test_any_text_is_read_in_full_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any-list"
    path.write_bytes(text.encode())
    with suppress(BadList):
        trials = read_trials(path)
        assert len(trials) == len(trials.pairs) > 0
        assert all(trials.models.values + trials.tests.values)
    with suppress(BadList):
        assert all(utterance.clip.source.is_file() for utterance in read_corpus(path))
    with suppress(BadList):
        scores, labels, _ = read_labelled_scores(path)
        assert scores.shape == labels.shape
