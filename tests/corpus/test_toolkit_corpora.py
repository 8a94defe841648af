"""Corpora and enrolment lists as other toolkits and data sets write them."""

import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxkernel.audio.recording import Clip
from voxkernel.corpus.commands import NotAConversion, converted_file
from voxkernel.corpus.corpora import read_corpus, read_words
from voxkernel.corpus.enrolments import read_experiment
from voxkernel.errors import BadList, BadRequest


@pytest.mark.parametrize(
    ("command", "channel"),
    [
        ("flac -c -d -s {} |", None),
        ("/usr/bin/flac --decode --stdout --silent {}|", None),
        ("flac -cds {} | sox -t wav - -t wav -r 8k - |", None),
        ("ffmpeg -v 8 -i {} -f wav -acodec pcm_s16le -|", None),
        ("ffmpeg -nostdin -loglevel panic -i {} -vn -ac 1 -ar 16000 -f wav pipe:1 2>/dev/null |", None),
        ("ffmpeg -i {} -map_channel 0.0.1 -f wav - |", 2),
        ("sox -t flac {} -t wav -r 16k -b 16 - channels 1 |", None),
        ("sox {} -c 1 -e signed-integer -t wavpcm - remix 2 rate -v 8000 |", 2),
        ("$KALDI_ROOT/tools/sph2pipe -f wav -p -c 2 {} | sox -t wav - -t wav - remix 1 |", 2),
        ("cat {} |", None),
    ],
)
def test_a_command_that_only_converts_is_its_file(write, tmp_path, command, channel):
    audio = write("Q&A (1).flac")
    write("data/train/wav.scp", "u " + command.format(f"'{audio.name}'")), write("data/train/utt2spk", "u s")
    assert read_corpus(tmp_path / "data/train")[0].clip == Clip(audio, channel)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t wav - speed 0.9 |",
        "sox a.wav -t wav - channels 1 trim 0 2 |",
        "sox -v 0.5 a.wav -t wav - |",
        "sox -r 8000 a.wav -t wav - |",
        "sox -m a.wav a.wav -t wav - |",
        "sox a.wav a.wav -t wav - |",
        "sox a.wav -e u-law -t wav - |",
        "flac -cds --skip=100 a.wav |",
        "flac -cds a.wav | sox -t wav - -t wav - tempo 1.1 |",
        "flac -cds a.wav | cat a.wav |",
        "ffmpeg -i a.wav -af volume=2 -f wav - |",
        "ffmpeg -ss 1 -i a.wav -f wav - |",
        "ffmpeg -i a.wav -i a.wav -f wav - |",
        "ffmpeg -i a.wav -f mp3 - | ffmpeg -i - -f wav - |",
        "ffmpeg -f concat -safe 0 -i a.wav -f wav - |",
        'wav-reverberate --impulse-response="sox a.wav -t wav - |" a.wav - |',
        "cat a.wav; touch ran |",
        "cat a.wav && touch ran |",
        "cat $(touch ran) |",
        "cat `touch ran` |",
        "cat a.wav > ran |",
        "cat 'a.wav |",
        "|",
    ],
)
def test_any_other_command_is_refused_by_line(write, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write("a.wav"), write("wav.scp", f"u a.wav\nv {command}\n"), write("utt2spk", "u s\nv s\n")
    with pytest.raises(BadList, match=r"wav\.scp, line 2: .*never run"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()


WORDS = [
    "sox",
    "flac",
    "ffmpeg",
    "sph2pipe",
    "-",
    "-i",
    "-t",
    "-c",
    "-f",
    "wav",
    "a",
    "|",
    "''",
    "rate",
    "remix",
]


@given(st.sampled_from(WORDS[:4]), st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_command_gives_one_of_its_words_or_is_refused(program, words):
    with suppress(NotAConversion):
        assert (converted_file(" ".join([program, *words, "|"]))["path"] or "''") in words


def test_segments_count_from_the_stretch_that_a_command_takes(write, tmp_path):
    audio = write("a.sph")
    write("wav.scp", "r sph2pipe -t 10:20 a.sph |"), write("segments", "u r 1 2\nv r 3 -1\n")
    write("utt2spk", "u s\nv s\n")
    assert [u.clip for u in read_corpus(tmp_path)] == [
        Clip(audio, None, 11, 12, name="u"),
        Clip(audio, None, 13, 20, name="v"),
    ]


def test_sitw_keeps_its_trials_in_a_folder_of_the_test_directory(write, tmp_path):
    a, b = write("a.flac"), write("b.flac")
    write("enroll/wav.scp", f"7_a {a}\n"), write("enroll/utt2spk", "7_a 7\n")
    write("test/wav.scp", f"x {b}\n"), write("test/utt2spk", "x x\n")
    assert read_experiment(tmp_path / "enroll", write("test/trials/aux/core.lst", "7 x target")).tests == [
        Clip(b)
    ]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_nemo_manifest_is_a_corpus_an_enrolment_list_or_words(write):
    audio = write("audio/é.wav")
    manifest = write(
        "data/train.json",
        lines(
            {"audio_filepath": "audio/é.wav", "offset": 1.5, "duration": 2, "label": 7, "text": "-"},
            {
                "audio_filepath": str(audio),
                "offset": 0,
                "duration": None,
                "label": "b",
                "channel_selector": 1,
            },
        ),
    )
    first, second = Clip(audio, None, 1.5, 3.5), Clip(audio, 2)
    assert [(u.speaker, u.clip) for u in read_corpus(manifest)] == [("7", first), ("b", second)]
    assert read_experiment(manifest, write("trials", "7 audio/é.wav")).enrolments == [[first]]
    assert read_words(manifest) == [("7", first), ("b", second)]


def recording(*sources, **more):
    listed = [{"type": kind, "channels": channels, "source": source} for kind, channels, source in sources]
    return {"id": "r", "sources": listed, "sampling_rate": 16000, "duration": 60.0, **more}


def supervision(name, start, channel, **more):
    return {"id": name, "recording_id": "r", "start": start, "duration": 4.0, "channel": channel, **more}


def cut(recording, *supervisions, kind="MonoCut"):
    return {"id": "c", "start": 10.0, "duration": 5.0, "channel": 0, "type": kind} | {
        "supervisions": supervisions,
        "recording": recording,
    }


@pytest.mark.parametrize("given", ["x_recordings_dev.jsonl.gz", "x_supervisions_dev.jsonl.gz"])
def test_either_of_lhotses_two_files_gives_the_corpus(write, tmp_path, given):
    a, b = write("download/a.wav"), write("download/b.flac")
    sources = ("file", [0, 1], "download/a.wav"), ("command", [2], "flac -cds download/b.flac")
    spoken = supervision("u", 1.0, 1, speaker="ann", gender="F"), supervision("v", 0.0, 2, speaker="bob")
    write("data/lists/x_recordings_dev.jsonl.gz", gzip.compress(lines(recording(*sources)).encode()))
    write("data/lists/x_supervisions_dev.jsonl.gz", gzip.compress(lines(*spoken).encode()))
    assert [(u.id, u.speaker, u.session, u.clip) for u in read_corpus(tmp_path / "data/lists" / given)] == [
        ("u", "ann", "r", Clip(a, 2, 1, 5, sex="f")),
        ("v", "bob", "r", Clip(b, None, None, 4)),
    ]


def test_a_cuts_supervisions_count_from_its_start_and_stay_inside_it(write, tmp_path):
    audio = write("a.wav")
    whole = recording(("file", [0], "a.wav"), transforms=[{"name": "Resample"}])
    spoken = supervision("u", -1.0, 0, speaker="ann"), supervision("v", 3.0, 0, speaker="bob")
    write("cuts.jsonl", lines(cut(whole, *spoken)))
    assert [u.clip for u in read_corpus(tmp_path)] == [Clip(audio, None, 10, 13), Clip(audio, None, 13, 15)]


SPOKEN = supervision("u", 0.0, 0, speaker="ann")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lines(cut(recording(("file", [0], "a.wav"), transforms=[{"name": "Speed"}]), SPOKEN)), "'Speed'"),
        (lines(cut(recording(("command", [0], "sox a.wav -t wav - reverb")), SPOKEN)), "never run"),
        (lines(cut(recording(("url", [0], "s3://bucket/a.wav")), SPOKEN)), "only files"),
        (lines(cut(recording(("file", [1], "a.wav")), SPOKEN)), "no channel 0"),
        (lines(cut(recording(("file", [0], "a.wav")))), "no supervision"),
        (lines(cut(None, kind="MixedCut")), "MixedCut"),
        (lines(cut(7, SPOKEN)), "not of the kind"),
        (lines({"audio_filepath": "a.wav"}), "no speaker"),
        (lines({"audio_filepath": "a.wav", "label": "s", "offset": "soon"}), "no number"),
        ('{"audio_filepath": "a.wav", "lab', "not a whole JSON object"),
    ],
    ids=range(10),
)
def test_a_manifests_faults_are_named_by_line(write, line, cause):
    write("a.wav")
    with pytest.raises(BadList, match=f"line 2: .*{cause}"):
        read_corpus(write("m.jsonl", lines({"audio_filepath": "a.wav", "label": "s"}) + line))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("supervisions.jsonl", lines(SPOKEN), "without their recordings"),
        ("m.json", '{\n "a": {"wav": "a.wav"}\n}', "one object on each line"),
        ("m.json", '[{"audio_filepath": "a.wav", "label": "s"}]', "one object on each line"),
        ("m.jsonl", lines({"audio_filepath": "a.wav", "text": "hi"}), "fields for path and speaker"),
        ("m.jsonl.gz", gzip.compress(b"{}" * 999)[:-20], "cannot unpack"),
    ],
    ids=range(5),
)
def test_what_is_no_manifest_says_why(write, name, content, cause):
    with pytest.raises(BadList, match=cause):
        read_corpus(write(name, content))


def test_speechbrains_times_are_samples_at_each_files_own_rate(write, write_wav, tmp_path):
    for rate in (8000, 44_100):
        write_wav(tmp_path / f"s/{rate}.wav", np.zeros(100), rate)
    rows = "s/a,60.0,$data_root/s/8000.wav,4000,8000,s\ns/b,9.0,s/44100.wav,44.100,88.200,s\n"
    rows += "c,9.0,s/8000.wav,0,0,s\n"
    table = write("train.csv", "ID,duration,wav,start,stop,spk_id\n" + rows)
    assert [(u.clip.start, u.clip.end) for u in read_corpus(table)] == [(0.5, 1), (1, 2), (0, None)]
    experiment = read_experiment(None, write("trials", "1 s/a.wav s/b.wav"), tests=table)
    assert (experiment.enrolments[0][0].end, experiment.tests[0].end) == (1, 2)


def test_a_stop_in_seconds_stays_so_and_samples_are_never_taken_for_hours(write):
    write("a.wav")
    for times in ("2,5", "2.000,5.000"):
        [one] = read_corpus(write("list.csv", f"ID,duration,wav,start,stop,spk_id\nu,3,a.wav,{times},s\n"))
        assert (one.clip.start, one.clip.end) == (2, 5)
    with pytest.raises(BadList, match=r"line 2: .*start_sample"):
        read_corpus(write("list.csv", "path,speaker,start,end\na.wav,s,8000,32000\n"))


def test_common_voice_has_its_clips_beside_it_and_quotes_nothing(write, tmp_path):
    clips = [write(f"clips/{number}.mp3") for number in range(3)]
    rows = [
        'x\t0.mp3\t"Wait, he said.\tmale_masculine',
        'y\t1.mp3\t"No" is it.\tfemale',
        'z\t2.mp3\tOh"\tnon-binary',
    ]
    table = write("train.tsv", "\n".join(["client_id\tpath\tsentence\tgender", *rows]))
    expected = [Clip(clip, sex=sex) for clip, sex in zip(clips, ["m", "f", None], strict=True)]
    assert [u.clip for u in read_corpus(table)] == expected
    with pytest.raises(BadList, match=r"Name one, such as .*train\.tsv"):
        read_corpus(tmp_path)
    table.rename(tmp_path / "validated.tsv")
    assert [u.speaker for u in read_corpus(tmp_path)] == ["x", "y", "z"]


def test_a_list_that_says_wav_finds_flac_unless_that_leaves_a_doubt(write):
    flac, wav = write("enroll/a.flac"), write("test/b.wav")
    write("test/b.flac")
    enroll, trials = write("enroll.lst", "a enroll/a.wav\n"), write("trials.lst", "a test/b.wav 1\n")
    experiment = read_experiment(enroll, trials)
    assert (experiment.enrolments, experiment.tests) == ([[Clip(flac)]], [Clip(wav)])
    write("enroll/a.m4a")
    with pytest.raises(BadList, match=r"could be .*a\.flac or .*a\.m4a"):
        read_experiment(enroll, trials)


@pytest.mark.parametrize(
    ("enroll", "trials", "side"),
    [
        (
            "modelid\tsegmentid\tside\n7\ta.flac\ta\n7\tb.sph\ta",
            "modelid\tsegmentid\tside\ttrial_type\n7\tc.flac\ta\ttarget",
            1,
        ),
        (
            "modelid\tsegmentid\n7\ta.flac\n7\tb.sph",
            "modelid\tsegmentid\ttargettype\n7\tc.flac\ttarget",
            None,
        ),
        ("7 a,b,a", "7 c bonafide target", None),
    ],
    ids=["SRE 2018", "SRE 2021", "ASVspoof"],
)
def test_bare_names_are_found_under_the_root(write, tmp_path, enroll, trials, side):
    a, b, c = write("data/enrol/a.flac"), write("data/enrol/b.sph"), write("data/test/c.flac")
    lists = write("docs/enroll", enroll), write("docs/trials", trials)
    experiment = read_experiment(*lists, root=tmp_path)
    assert (experiment.enrolments, experiment.tests) == ([[Clip(a, side), Clip(b, side)]], [Clip(c, side)])
    assert experiment.trials.labels.tolist() == [True]
    write("data/other/c.flac")
    with pytest.raises(BadList, match="could be"):
        read_experiment(*lists, root=tmp_path)


@pytest.mark.parametrize("line", ["LA_1 LA_A1,LA_A2", "LA_1 LA_A1.flac,LA_A2.flac"])
def test_a_comma_between_two_recordings_parts_no_columns(write, line):
    files = [Clip(write(f"LA_A{number}.flac")) for number in (1, 2)]
    assert read_experiment(write("trn", line), write("trials", "LA_1 LA_A1")).enrolments == [files]


def test_a_tree_holds_headerless_audio_but_not_a_model(write, tmp_path):
    calls = [write("ann/1.ulaw"), write("ann/2.vox", b"\x08\x80" * 20)]
    write("model.vox", b'\x40\0\0\0\0\0\0\0{"__metadata__":')
    assert [u.clip.source for u in read_corpus(tmp_path)] == calls


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("utf-16", None),
        ("utf-16", "cp1252"),
        ("utf-8-sig", "cp1252"),
        ("utf-32", None),
        ("cp1252", "windows-1252"),
    ],
)
def test_a_mark_or_else_the_named_encoding_decodes_a_list(write, saved, named):
    audio = write("café.wav")
    table = write("list.txt", "path\tspeaker\tword\r\ncafé.wav\tZoë\t€\r\n".encode(saved))
    assert [(u.speaker, u.clip) for u in read_corpus(table, encoding=named)] == [("Zoë", Clip(audio))]
    assert read_words(table, encoding=named) == [("€", Clip(audio))]
    assert read_experiment(table, table, encoding=named).enrolments == [[Clip(audio)]]


@pytest.mark.parametrize("name", ["klingon", "base64", "\0"])
def test_an_unknown_encoding_is_a_wrong_call(write, name):
    with pytest.raises(BadRequest, match="no encoding"):
        read_corpus(write("list.csv", "path,speaker\n"), encoding=name)


def test_names_that_differ_only_in_case_draw_a_warning(write, caplog):
    write("a.wav"), write("b.wav")
    trials = write("trials", "ann a.wav\n")
    read_experiment(write("enroll.csv", "model,path\nann,a.wav\nbob,b.wav\n"), trials)
    assert not caplog.text
    table = write("enroll.csv", "speaker,path\nann,a.wav\nAnn,b.wav\n")
    read_experiment(table, trials), read_corpus(table)
    assert "models 'ann' and 'Ann' differ only in case" in caplog.text
    assert "speakers 'ann' and 'Ann' differ only in case" in caplog.text
