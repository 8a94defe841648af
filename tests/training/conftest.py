import pytest
import soxr

from voxkernel.audio.decode import read_audio
from voxkernel.service.demo import EXAMPLES


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, write_wav):
    """A folder of 15 speakers with three short files each: the example voices at five speeds."""
    folder = tmp_path_factory.mktemp("corpus")
    for voice in ("john", "cori", "ljspeech"):
        for take in (1, 2, 3):
            samples = read_audio(EXAMPLES / f"{voice}-{take}.opus").samples[:48000]
            for speed in (80, 90, 100, 112, 125):
                write_wav(folder / f"{voice}{speed}/{take}.wav", soxr.resample(samples, 160 * speed, 16000))
    return folder


@pytest.fixture(scope="session")
def lists(corpus, tmp_path_factory):
    """Every speaker enrolled from two files, and tried with everybody's third."""
    folder, speakers = tmp_path_factory.mktemp("lists"), sorted(path.name for path in corpus.iterdir())
    enroll, trials = folder / "enroll.csv", folder / "trials.txt"
    enroll.write_text(
        "model,path\n" + "".join(f"{s},{corpus}/{s}/{n}.wav\n" for s in speakers for n in (1, 2))
    )
    trials.write_text(
        "".join(
            f"{a} {corpus}/{b}/3.wav {'target' if a == b else 'nontarget'}\n"
            for a in speakers
            for b in speakers
        )
    )
    return enroll, trials


@pytest.fixture
def tiny():
    """The tables of a recipe that trains in a second."""
    verifier = {
        "kind": "cosine",
        "embedder": {"kind": "glds", "order": 2},
        "projection": {"kind": "nap", "rank": 5},
    }
    part = {"frontend": {"cepstra": 19, "deltas": 0}, "verifier": verifier, "normalization": {}}
    return {"name": "tiny", "parts": {"only": part}, "calibration": {"groups": 9}}
