import unicodedata

import pytest

from voxkernel.audio.recording import Clip
from voxkernel.corpus import text as list_text
from voxkernel.corpus.corpora import read_corpus, read_words
from voxkernel.errors import BadList

TABLE = "path,speaker,sex,channel,start,end\nJosé M/a 1.wav,007,m,2,0.5,62\nb.wav,Zoë,f,,,\n"
SAVED_AS = {
    "clean": TABLE,
    "bom and crlf": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "old mac": TABLE.replace("\n", "\r"),
    "semicolons and decimal commas": "sep=;\n" + TABLE.replace(",", ";").replace("0.5", "0,5"),
    "tabs": TABLE.replace(",", "\t"),
    "padded": TABLE.replace(",", " , "),
    "title and blank rows": "Audio path by speaker\n,,,\n\n" + TABLE.replace("\nb", "\n,,,,,\n# new\nb"),
    "headings": TABLE.replace("path,speaker,sex", "File Name,Speaker ID,GENDER").replace("end", "End (s)"),
    "spellings": TABLE.replace(",m,2", ",Male,B").replace(",62", ",1:02").replace("f,,,", "F,n/a"),
    "windows": TABLE.replace("/", "\\"),
    "decomposed": unicodedata.normalize("NFD", TABLE).replace(" ", "\u00a0"),
    "joined to itself": TABLE + "\ufeff" + TABLE,
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_table_reads_the_same_however_it_was_saved(write, text, form):
    a, b = write(unicodedata.normalize(form, "José M/a 1.wav")), write("b.wav")
    assert [(u.speaker, u.clip) for u in read_corpus(write("list.csv", text))] == [
        ("007", Clip(a, 2, 0.5, 62, sex="m")),
        ("Zoë", Clip(b, sex="f")),
    ]


def test_every_fault_is_reported_by_its_line(write):
    write("a.wav")
    rows = [
        "gone.wav,s",
        "a.wav,",
        "a.wav,s,q",
        "a.wav,s,,0",
        "a.wav,s,,,5,2",
        "a.wav,t",
        "a,b,c,d,e,f,g",
        '"a',
    ]
    with pytest.raises(BadList) as caught:
        read_corpus(write("list.csv", "\n".join([TABLE.splitlines()[0], *rows])))
    causes = [
        "no such file",
        "no speaker",
        "sex",
        "channel",
        "ends at 2",
        "line 4 gives",
        "7 cells",
        "quotation",
    ]
    for number, (line, cause) in enumerate(zip(str(caught.value).splitlines()[1:], causes, strict=True), 2):
        assert f"list.csv, line {number}: " in line
        assert cause in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("utf-16-le"), "Save it as UTF-8"),
        (TABLE.encode("cp1252"), "--encoding windows-1252"),
        ("", "is empty"),
        ("a.wav,bob\n", "columns path and speaker"),
        ("path,speaker\n", "no usable rows"),
        ("path,speaker,Path\n", "two columns"),
        ("path,speaker\n" + "x" * 200_000, "line 2: over 100,000 characters"),
        ("path,speaker\n" + "gone.wav,s\n" * 150, "and 50 more"),
    ],
    ids=range(8),
)
def test_what_is_not_a_corpus_says_why(write, content, cause):
    with pytest.raises(BadList, match=cause):
        read_corpus(write("list.csv", content))


def test_a_list_past_the_size_limit_is_refused_unread(write, monkeypatch):
    monkeypatch.setattr(list_text, "MAX_BYTES", 10)
    with pytest.raises(BadList, match="larger than the limit"):
        read_corpus(write("list.csv", TABLE))


def test_a_folder_with_a_manifest_is_that_table_and_root_moves_its_audio(write, tmp_path):
    audio = write("elsewhere/a.wav")
    write("corpus/manifest.csv", "path,speaker,session,condition\na.wav,s,1,Phone\n")
    [utterance] = read_corpus(tmp_path / "corpus", root=audio.parent)
    assert (utterance.clip, utterance.session) == (Clip(audio, condition="phone"), "1")


@pytest.mark.parametrize("given", ["LibriSpeech", "LibriSpeech/dev-clean"])
def test_librispeech_gives_speakers_sessions_and_sexes(write, tmp_path, given):
    write(
        "LibriSpeech/SPEAKERS.TXT",
        ";ID |SEX| SUBSET\n19 | F | dev-clean | 25.1 | A |B|\n26 | M | x | 1 | C\n",
    )
    for name in (
        "19/198/a.flac",
        "26/1/b.FLAC",
        "19/198/19.trans.txt",
        "19/198/._a.flac",
        "__MACOSX/19/a.flac",
    ):
        write(f"LibriSpeech/dev-clean/{name}")
    (tmp_path / "LibriSpeech/dev-clean/19/loop").symlink_to("..")
    assert [(u.id, u.speaker, u.session, u.clip.sex) for u in read_corpus(tmp_path / given)] == [
        ("19/198/a.flac", "19", "19/198", "f"),
        ("26/1/b.FLAC", "26", "26/1", "m"),
    ]


def test_a_speaker_may_have_no_sessions(write, tmp_path):
    write("ann/1.mp3"), write("bob/monday/1.m4a")
    assert [(u.speaker, u.session) for u in read_corpus(tmp_path)] == [("ann", None), ("bob", "bob/monday")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["a.wav"], "no speaker's folder"),
        (["a.txt"], "no audio"),
        (["a/b/c/d.wav", "e/f/g/h.wav"], "cannot tell"),
    ],
)
def test_a_tree_without_clear_speakers_is_refused(write, tmp_path, files, cause):
    for name in files:
        write(name)
    with pytest.raises(BadList, match=cause):
        read_corpus(tmp_path)


def test_a_kaldi_directory_gives_segments_channels_and_sexes(write, tmp_path):
    a, b = write("audio/a b.wav"), write("b.sph")
    write("data/train/wav.scp", f"r1 audio/a b.wav\r\nr2 /opt/sph2pipe -f wav -p -c 2 {b} |\r\n")
    write("data/train/segments", "u1 r1 0.5 2.5\nu2 r2 1 -1\n")
    write("data/train/utt2spk", "u1 007\nu2 bob\n")
    write("data/train/spk2gender", "007 f\n")
    assert [(u.id, u.speaker, u.session, u.clip) for u in read_corpus(tmp_path / "data/train")] == [
        ("u1", "007", "r1", Clip(a, None, 0.5, 2.5, sex="f", name="u1")),
        ("u2", "bob", "r2", Clip(b, 2, 1, name="u2")),
    ]


def test_a_command_in_wav_scp_is_refused_by_line_and_never_run(write, tmp_path):
    write("a.sph"), write("utt2spk", "a s\nb s\nc s\nd s\n")
    write("wav.scp", f"a a.sph\nb touch {tmp_path}/ran |\nc sph2pipe a.sph | sox - -t wav - reverb |\n")
    with pytest.raises(BadList, match=r"(?s)line 2: .*never run.*line 3: .*never run.*line 4: 'd' is not in"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_words_come_from_folders_or_a_table(write, tmp_path):
    coffee, hashed = write(unicodedata.normalize("NFD", "w/café/1.wav")), write("w/#/1.wav")
    write("w/.DS_Store")
    expected = [("#", Clip(hashed)), ("café", Clip(coffee))]
    assert read_words(tmp_path / "w") == expected
    assert read_words(write("words.csv", "Word;Path\n#;w/#/1.wav\ncafé;w\\café\\1.wav\n")) == expected
    with pytest.raises(BadList, match="not at WORD/FILE"):
        read_words(tmp_path)
