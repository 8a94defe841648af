import errno
import io
import json
import tarfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import voxkernel
from voxkernel import Clip
from voxkernel.audio.decode import read_audio
from voxkernel.cli.app import main
from voxkernel.corpus.clips import Utterance
from voxkernel.errors import BadArchive, VoxkernelError
from voxkernel.frontend.speech import Quality
from voxkernel.service.demo import EXAMPLES
from voxkernel.system.model import embedded_model, setup_model_path
from voxkernel.system.system import typical_trial
from voxkernel.training.setup import run, sample, sources
from voxkernel.training.setup.margin import STRICTER, with_margin


def _member(archive, name, content=b"", **fields):
    member = tarfile.TarInfo(name).replace(**fields)
    member.size, member.type = len(content), tarfile.SYMTYPE if "linkname" in fields else tarfile.REGTYPE
    archive.addfile(member, io.BytesIO(content))


@pytest.fixture(scope="module")
def archive():
    """As OpenSLR lays it out: WAVE/SPEAKER0001/000010011.WAV, and a Kaldi directory for each half."""
    data, lists = io.BytesIO(), {}
    voices = [(voice, speed) for speed in (0.85, 1, 1.15) for voice in ("john", "cori", "ljspeech")]
    with tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as archive:
        for number, (voice, speed) in enumerate(voices, 1):
            speaker, half = f"{number:04}", "test" if number == 1 else "train"
            lists.setdefault(f"{half}/spk2gender", []).append(f"{speaker}\t{'fm'[voice == 'john']}")
            for take in 1, 2, 3:
                name, wav = f"0{speaker}{take:04}", io.BytesIO()
                samples = read_audio(EXAMPLES / f"{voice}-{take}.opus").samples[:36000]
                soundfile.write(wav, soxr.resample(samples, 16000 * speed, 16000), 16000, format="WAV")
                _member(archive, f"speechocean762/WAVE/SPEAKER{speaker}/{name}.WAV", wav.getvalue())
                lists.setdefault(f"{half}/wav.scp", []).append(f"{name}\tWAVE/SPEAKER{speaker}/{name}.WAV")
                lists.setdefault(f"{half}/utt2spk", []).append(f"{name}\t{speaker}")
        for name, lines in {**lists, "README.md": [""], "resource/scores.json": ["{}"]}.items():
            _member(archive, f"speechocean762/{name}", "\n".join(lines).encode())
    return data.getvalue()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, host, archive, write_network):
    """Both downloads come from `host`, and all that `setup` writes lies under this folder."""
    network = write_network(tmp_path / "tiny.onnx").read_bytes()
    monkeypatch.setattr(sources, "NETWORK", host.offer(sources.NETWORK, network))
    monkeypatch.setattr(sources, "CORPUS", host.offer(sources.CORPUS, archive))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home/data"))
    monkeypatch.setenv("VOXKERNEL_CACHE", str(tmp_path / "home/cache"))
    monkeypatch.setenv("VOXKERNEL_STORE", str(tmp_path / "store.db"))
    return tmp_path / "home"


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_from_nothing_to_the_default_model_and_back(host, home, monkeypatch, capsys, tmp_path):
    john = [EXAMPLES / f"john-{take}.opus" for take in (1, 2, 3)]
    voxkernel.enroll("before", john[0])
    host.cuts = [500]
    with monkeypatch.context() as patch:
        patch.setattr(run, "train", interrupt)
        assert main(["setup"]) == 4
    told = capsys.readouterr().err
    assert told.count("Will download") == told.count("CC BY 4.0") == 2
    assert voxkernel.load_model() is embedded_model()

    host.status, host.asked = 503, []  # offline from here on
    assert main(["setup", "--json", "--jobs", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["path"] == str(setup_model_path())
    assert files_in(home) == [setup_model_path()]
    model = voxkernel.load_model()
    assert model.about["background"]["speakers"] + model.about["dev"]["speakers"] == 8  # the training half
    assert model.digest_of("passphrase") == embedded_model().digest_of("passphrase")
    assert not voxkernel.setup().changed

    far = model.system().smallest_far
    voxkernel.enroll("after", john[0], far=far)
    assert voxkernel.verify("before", john[1], far=far, adapt=False).model == embedded_model().name
    with monkeypatch.context() as patch:  # another corpus: the network comes out of the model
        patch.setattr(run, "train", interrupt)
        assert main(["setup", "--corpus", str(EXAMPLES / "words/john")]) == 4
    assert "Interrupted" in capsys.readouterr().err and host.asked == []

    assert voxkernel.setup(undo=True).changed and not voxkernel.setup(undo=True).changed
    assert voxkernel.load_model() is embedded_model() and files_in(home) == []
    assert voxkernel.verify("after", john[2], far=far, adapt=False).model == "neural"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full stands in for a full disk")
def test_a_full_disk_is_named_and_changes_nothing(home, monkeypatch):
    opened = Path.open

    def on_a_full_disk(path, mode="r", *arguments, **options):
        return opened(Path("/dev/full") if mode == "r+b" else path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", on_a_full_disk)
    with pytest.raises(VoxkernelError, match=r"No space left.*Make room") as refusal:
        voxkernel.setup()
    assert refusal.value.__cause__.errno == errno.ENOSPC and not setup_model_path().exists()


def test_no_member_of_the_archive_leaves_its_folder(archive, tmp_path):
    folder = tmp_path / "deep/down"
    folder.mkdir(parents=True)
    with tarfile.open(folder / "a.tar.gz", "w:gz") as bad, tarfile.open(fileobj=io.BytesIO(archive)) as good:
        _member(bad, "speechocean762/WAVE", linkname=str(tmp_path / "deep"))
        _member(bad, "speechocean762/WAVE/SPEAKER0001/1.WAV", linkname="../../../../out")
        for name in "../out", str(tmp_path / "deep/out"), "speechocean762/WAVE/SPEAKER1/../../../../1.WAV":
            _member(bad, name, b"stray")
        for member in good:
            bad.addfile(member, good.extractfile(member))
    utterances = sources.unpack_corpus(folder / "a.tar.gz")
    assert Counter(one.clip.sex for one in utterances) == {"m": 6, "f": 18}
    assert list(folder.parent.iterdir()) == [folder]
    assert not any(path.is_symlink() for path in folder.rglob("*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--corpus", "missing.csv"], "missing.csv"),
        (["--onnx", "missing.onnx", "--preset", "wespeaker"], "cannot be read"),
        (["--onnx", "tiny.onnx"], "--preset"),
        (["--preset", "wespeaker"], "--onnx"),
        (["--undo", "--onnx", "tiny.onnx"], "takes no"),
    ],
)
def test_a_wrong_call_downloads_nothing(host, tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["setup", *options]) == 2
    assert cause in capsys.readouterr().err and host.asked == []


def test_a_damaged_default_is_an_error_and_can_be_undone():
    setup_model_path().parent.mkdir(parents=True)
    setup_model_path().write_bytes(b"cut short")
    with pytest.raises(BadArchive, match="setup --undo"):
        voxkernel.load_model()
    assert voxkernel.setup(undo=True).path is None and voxkernel.load_model() is embedded_model()


def test_the_margin_raises_only_the_thresholds_between_microphones():
    system, clean, call = embedded_model().system(), Quality(15, False, 40), Quality(5, True, 40)
    stricter, trial = with_margin(system), typical_trial(clean, replace(clean, seconds=5))
    assert stricter.raw_at_far(0.01, trial) == pytest.approx(system.raw_at_far(0.01 / STRICTER, trial))
    trial = typical_trial(clean, call)
    assert stricter.raw_at_far(0.01, trial) == system.raw_at_far(0.01, trial)


def test_the_sample_is_bounded_and_takes_speech_from_two_sessions(monkeypatch):
    monkeypatch.setattr(sample, "MOST_SPEAKERS", 2)
    late = np.pad(np.tile(read_audio(EXAMPLES / "john-1.opus").samples, 2), (3 * 16000, 0))
    one = Utterance("", Clip((late, 16000), start=1), "")
    corpus = [replace(one, id=str(at), speaker=str(at % 50), session=str(at % 7)) for at in range(5000)]
    taken = sample.bounded_sample(corpus, 0, map)
    assert list(Counter((one.speaker, one.session) for one in taken).values()) == [2] * 4
    for clip in (one.clip for one in taken):
        assert 2.7 < clip.start < 3.5 and clip.end - clip.start == pytest.approx(sample.MOST_SECONDS)
