import shutil

import numpy as np
import pytest
import soxr

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.service.demo import EXAMPLES

SPEEDS = {"train": (76, 84, 92, 100, 110, 122), "test": (79, 91, 103, 110, 126)}


@pytest.fixture(scope="session")
def readers_folder(tmp_path_factory, write_wav, write_network):
    """The files that the manual supposes its reader to have, made from the example clips."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("reader") / "files")
    for voice in ("john", "cori", "ljspeech"):
        for take in range(4):
            samples = read_audio(EXAMPLES / f"{voice}-{take + 1}.opus").samples[:32000]
            for corpus, speed in ((name, speed) for name, speeds in SPEEDS.items() for speed in speeds):
                path = folder / f"{corpus}/{voice}{speed}/day{take // 2}/{take}.wav"
                write_wav(path, soxr.resample(samples, 160 * speed, 16000))
    for name, number in ("a", 1), ("b", 2):
        write_wav(folder / f"audio/{name}.wav", read_audio(EXAMPLES / f"john-{number}.opus").samples)
    shutil.copytree(EXAMPLES / "words/john", folder / "takes", ignore=shutil.ignore_patterns("[45].opus"))
    word = read_audio(EXAMPLES / "words/john/water/4.opus").samples
    write_wav(folder / "new.wav", word)
    write_wav(folder / "session.wav", np.tile(np.pad(word, 24000), 2))
    write_network(folder / "network.onnx")
    _write_lists(folder)
    voxkernel.enroll("ljspeech", EXAMPLES / "ljspeech-1.opus", store=folder / "store.db")
    return folder


def _write_lists(folder):
    def rows(pattern):
        return [(path.parts[-3], path.relative_to(folder)) for path in sorted(folder.glob(pattern))]

    enrolled, rng = rows("test/*/day0/*"), np.random.default_rng(0)
    trials = [(a, test, a == b) for a in dict(enrolled) for b, test in rows("test/*/day1/*")]
    lists = {
        "corpus.csv": ["speaker,path", *(f"{speaker},{path}" for speaker, path in rows("train/*/*/*"))],
        "enroll.csv": ["model,path,sex", *(f"{a},{path},{'fm'['john' in a]}" for a, path in enrolled)],
        "enroll.txt": [f"{speaker} {path}" for speaker, path in enrolled],
        "labelled.csv": ["score,label", *(f"{rng.normal(3 * same)},{same:d}" for *_, same in trials)],
    }
    for new in "", "new-":
        lists[f"{new}trials.txt"] = [f"{a} {test} {'non' * (not same)}target" for a, test, same in trials]
        for system in "scores", "gmm", "svm":
            lists[f"{new}{system}.txt"] = [f"{a} {test} {rng.normal(3 * same)}" for a, test, same in trials]
    for name, lines in lists.items():
        (folder / name).write_text("\n".join(lines) + "\n")
