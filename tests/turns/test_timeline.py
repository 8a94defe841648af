import json

import numpy as np
import pytest
import soundfile

import voxkernel
from tools.voices import RATE, speech, write
from voxkernel import Clip, Service, Timeline, Turn, errors
from voxkernel.cli.app import main
from voxkernel.diarization import diarize
from voxkernel.service.turns import clock

MEETING = "john-4", "cori-1", "ljspeech-4", "john-5", "ljspeech-5", "cori-2"


@pytest.fixture(scope="module")
def meeting(talk):
    return talk(*MEETING)


def speakers(turns):
    return [turn.speaker for turn in turns]


def test_the_enrolled_are_named_and_a_stranger_keeps_one_label(service, meeting):
    samples, truth = meeting
    turns = service.timeline((samples, RATE))
    assert speakers(turns) == [who.replace("cori", "unknown-1") for *_, who in truth]
    assert [turn.enrolled for turn in turns] == [who != "cori" for *_, who in truth]
    assert np.allclose([(turn.start, turn.end) for turn in turns], [turn[:2] for turn in truth], atol=0.5)
    assert sorted(x.name for x in service.speakers.audit() if x.verb == "timeline") == ["john", "ljspeech"]


def test_with_no_store_it_is_plain_diarisation(tmp_path, meeting):
    turns = voxkernel.timeline((meeting[0] / 100, RATE), store=tmp_path / "none.db")
    assert speakers(turns) == [f"unknown-{number}" for number in (1, 2, 3, 1, 3, 2)]
    assert not list(tmp_path.iterdir())


def test_a_group_names_only_its_own(service, meeting):
    turns = service.timeline((meeting[0], RATE), group="work")
    assert {turn.speaker for turn in turns if turn.enrolled} == {"ljspeech"}
    with pytest.raises(errors.UnknownName):
        service.timeline((meeting[0], RATE), group="wrok")


def test_a_monologue_has_one_talker_and_a_count_is_obeyed(service, meeting):
    assert len(service.timeline((speech("cori", 70), RATE)).talk_seconds()) == 1
    assert len(service.timeline((meeting[0], RATE), speakers=2).talk_seconds()) == 2


def test_a_large_network_joins_what_the_track_left_apart(service, meeting, monkeypatch):
    monkeypatch.setattr(diarize, "has_large_network", lambda system: True)
    monkeypatch.setattr(diarize, "_SURELY_SAME", np.inf)
    turns = service.timeline((meeting[0], RATE), far=0.1)
    assert set(speakers(turns)) == {"john", "ljspeech", "unknown-1"}


def test_channels_are_separate_talkers_in_spite_of_crosstalk(service, talk):
    john, cori = (np.resize(talk(f"{who}-4", f"{who}-5")[0], 11 * RATE) for who in ("john", "cori"))
    left, right = np.pad(john, (0, 60 * RATE)), np.pad(cori, (9 * RATE, 51 * RATE))
    right[-11 * RATE :] = cori
    turns = service.timeline((np.stack([left + 0.03 * right, right + 0.03 * left]), RATE))
    assert {(turn.channel, turn.speaker) for turn in turns} == {(1, "john"), (2, "unknown-1")}
    assert max(turn.end for turn in turns if turn.channel == 1) == pytest.approx(11, abs=1)


def test_another_channels_sound_does_not_hide_a_quiet_talker(service, talk):
    left = np.concatenate([talk("john-4")[0], 0.16 * talk("cori-1", "cori-2")[0]])
    right = np.resize(talk("ljspeech-4", "ljspeech-5")[0], len(left))
    turns = Timeline(x for x in service.timeline((np.stack([left, right]), RATE)) if x.channel == 1)
    assert turns.talk_seconds() == pytest.approx(service.timeline((left, RATE)).talk_seconds(), abs=0.1)
    assert turns.talk_seconds()["unknown-1"] > 9


def test_a_stretch_keeps_the_times_of_the_file_and_can_be_verified(service, meeting):
    turns = service.timeline(Clip((meeting[0], RATE), start=14, end=27), far=0.1)
    assert speakers(turns) == ["ljspeech", "john"] and turns[0].start == pytest.approx(14.3, abs=0.4)
    assert service.verify("john", Clip((meeting[0], RATE), start=turns[1].start, end=turns[1].end))


def test_silence_and_wrong_options_are_refused(service, meeting):
    with pytest.raises(errors.NoSpeech):
        service.timeline((np.zeros(RATE), RATE))
    for options in {"speakers": 0}, {"far": 2}, {"far": 1e-9}:
        with pytest.raises(errors.BadRequest):
            service.timeline((meeting[0], RATE), **options)


def test_the_command_gives_json_rttm_and_a_picture(store, meeting, tmp_path, capsys):
    file, rttm, plot = write(tmp_path / "the talk.wav", meeting[0]), tmp_path / "a.rttm", tmp_path / "a.svg"
    given = ["timeline", str(file), "--store", str(store)]
    assert main([*given, "--json", "--rttm", str(rttm), "--plot", str(plot), "--end", "0:20"]) == 0
    turns = json.loads(capsys.readouterr().out)
    lines = [line.split(" ") for line in rttm.read_text().splitlines()]
    assert [(x[1], float(x[3]), x[7]) for x in lines] == [
        ("the_talk", x["start"], x["speaker"]) for x in turns
    ]
    assert len(turns) == 3 and {len(line) for line in lines} == {10} and "unknown-1" in plot.read_text()
    assert [main([*given, "--rttm", str(precious)]) for precious in (file, store)] == [2, 2]
    assert soundfile.info(file).frames == len(meeting[0])


def test_two_names_stay_two_in_rttm():
    turns = Timeline(Turn(start=0, end=1, speaker=name, enrolled=True) for name in ("a b", "a_b", "a\u00a0b"))
    assert len({line.split()[7] for line in turns.rttm("x").splitlines()}) == 3


def test_a_label_is_never_somebodys_name(tmp_path, meeting, talk):
    with Service(tmp_path / "store.db") as service:
        service.enroll("unknown-1", (talk("john-1", "john-2", "john-3")[0], RATE))
        assert len(service.timeline((meeting[0], RATE)).talk_seconds()) == 3


def test_times_read_as_on_a_player():
    assert [clock(seconds) for seconds in (0, 59.96, 3665.3)] == ["0:00.0", "1:00.0", "1:01:05.3"]


def test_listen_gives_the_same_turns_however_the_audio_comes(service, meeting):
    samples, truth = meeting
    whole = list(service.listen((samples, RATE), far=0.05))
    assert speakers(whole) == [who.replace("cori", whole[1].speaker) for *_, who in truth]
    listener, heard = service.listener(far=0.05, early=True), []
    for at in range(0, len(samples), 3001):
        heard += [(turn, at / RATE) for turn, ended in listener.feed(samples[at : at + 3001]) if ended]
    assert [turn for turn, _ in heard] == whole[:-1]
    assert max(now - turn.end for turn, now in heard) < 5


def test_the_command_listens_to_raw_samples(store, meeting, tmp_path, capsys):
    (file := tmp_path / "raw").write_bytes(np.int16(meeting[0][: 14 * RATE] * 32767).tobytes())
    assert main(["listen", str(file), "--rate", "16000", "--store", str(store), "--json"]) == 0
    assert [json.loads(line)["enrolled"] for line in capsys.readouterr().out.splitlines()] == [True, False]
