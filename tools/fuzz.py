"""Fuzz the parsers with atheris: `python -m tools.fuzz lists|archive -max_total_time=600 -len_control=0`.

Any input may be refused with a VoxkernelError. Another exception, a hang, or a list whose scores do not
read back as they were written is a finding: libFuzzer stops, and saves the input in the current folder.
"""

import json
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import numpy as np
import safetensors.numpy

PARSERS = ["voxkernel.corpus", "voxkernel.archive"]
with atheris.instrument_imports(include=PARSERS):
    from voxkernel import archive
    from voxkernel.corpus import corpora, enrolments, scores, trials

from voxkernel.errors import VoxkernelError  # noqa: E402

FILES = {
    "corpus.csv": "path;speaker;sex;channel;start;end\na.wav;007;male;B;0,5;1:02\n",
    "words.csv": 'Words\n\npath,word\n"b c.wav",yes\n',
    "enroll.csv": "m f a.wav:A,b.sph:B\nMary\tm\tb c.wav\n",
    "trials": "m a.wav target\nm b c.wav nontarget\n=x,b,a,target,Y\n",
    "scores": "m a.wav 1.5 accept\nm b c.wav -inf reject\n",
    "labelled": "score,label\n0.5,1\n-1e3,2\n",
    "data/wav.scp": "r sph2pipe -f wav -p -c 2 -t 0:9 b.sph |\n",
    "data/segments": "u r 0.5 -1 0\n",
    "data/utt2spk": "u s\n",
    "data/spk2gender": "s f\n",
}
GOOD_KEY = "m a.wav target\nm b c.wav nontarget\n"


def list_seeds():
    return [bytes([number]) + text.encode() for number, text in enumerate(FILES.values())]


def read_lists(folder, data):
    """The first byte chooses which file the rest replaces."""
    name = list(FILES)[int.from_bytes(data[:1]) % len(FILES)]
    path, key = folder / name, folder / "key"
    readers = {
        "corpus.csv": [lambda: corpora.read_corpus(path)],
        "words.csv": [lambda: corpora.read_words(path)],
        "enroll.csv": [
            lambda: enrolments.read_experiment(path, key),
            lambda: enrolments.with_model_columns(trials.read_trials(key), path),
        ],
        "trials": [lambda: enrolments.read_experiment(None, path), lambda: round_trip(path)],
        "scores": [lambda: scores.read_scores(path, trials.read_trials(key))],
        "labelled": [lambda: scores.read_labelled_scores(path)],
    }
    path.write_bytes(data[1:])
    for read in readers.get(name, [lambda: corpora.read_corpus(folder / "data")]):
        with suppress(VoxkernelError):
            read()
    path.write_text(FILES[name])


def round_trip(path):
    listed = trials.read_trials(path)
    written = np.arange(len(listed)) - 1.5
    scores.write_scores(path.with_name("written"), listed, written)
    try:
        assert np.array_equal(scores.read_scores(path.with_name("written"), listed).scores, written)
    except VoxkernelError as error:
        raise AssertionError("the scores cannot be read back") from error


def archive_seeds():
    from voxkernel.frontend.pipeline import FrontEnd
    from voxkernel.models.gmm import DiagGmm

    values = [FrontEnd(), DiagGmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2))), {"a": (1, None, "b")}]
    packed = [archive.pack(value) for value in values]
    headers = [json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]) for data in packed]
    return packed + [json.loads(header["__metadata__"]["voxkernel"])["tree"].encode() for header in headers]


def read_archive(_, data):
    """As a whole file, and as the tree of a file whose checksum is right."""
    arrays = {"0": np.ones(1), "1": np.zeros((1, 2)), "2": np.ones((1, 2))}
    tree = data.decode(errors="replace")
    checksum = zlib.crc32(tree.encode() + b"".join(array.tobytes() for array in arrays.values()))
    header = json.dumps({"format": archive.FORMAT_VERSION, "crc32": checksum, "tree": tree})
    for candidate in (data, safetensors.numpy.save(arrays, metadata={"voxkernel": header})):
        with suppress(VoxkernelError):
            archive.unpack(candidate, object, source="fuzz")


def main():
    targets = {"lists": (list_seeds, read_lists), "archive": (archive_seeds, read_archive)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    seeds, read = targets[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = {**FILES, "key": GOOD_KEY, "a.wav": "", "b.sph": "", "b c.wav": ""}
        contents = {name: text.encode() for name, text in files.items()}
        contents |= {f"seeds/{number}": seed for number, seed in enumerate(seeds())}
        for name, content in contents.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        atheris.Setup([sys.argv[0], "-timeout=30", *sys.argv[2:], f"{folder}/seeds"], partial(read, folder))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
