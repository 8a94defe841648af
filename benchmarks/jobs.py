"""Each verb's job at a given scale, as Python, the command and HTTP would be asked to do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import voxkernel
from tools import voices
from tools.voices import RATE


@dataclass(frozen=True)
class Job:
    name: str
    size: str  # at 1x
    python: Callable[[], object]
    command: Sequence[object]
    requests: Sequence[tuple[str, Sequence[Path]]] = ()  # each one's path and audio


def speakers(folder, scale, service):
    """In order: each needs those before it. The name is the folder's, so it is new each time."""
    name = folder.name
    first, second, third = (
        voices.write(folder / f"{clip}.wav", voices.speech("john", 5 * scale, clip, speed))
        for clip, speed in [(1, 1.0), (3, 0.98), (5, 1.02)]
    )
    yield Job(
        "compare",
        "two files of 5 s",
        lambda: service.compare(first, second),
        ["compare", first, second],
        [("/v1/compare", [first, second])],
    )
    for verb, file in ("enroll", first), ("verify", second), ("adapt", third):
        yield Job(
            verb,
            "5 s",
            lambda verb=verb, file=file: getattr(service, verb)(name, file),
            [verb, name, file],
            [(f"/v1/speakers/{name}/{verb}", [file])],
        )
    yield Job(
        "identify",
        "5 s",
        lambda: service.identify(second),
        ["identify", second],
        [("/v1/identify", [second])],
    )


def passphrases(folder, scale, service):
    name = f"{folder.name}-phrase"
    *takes, test = (
        voices.write(folder / f"{take}.wav", np.concatenate([voices.word(n % 4, take) for n in range(scale)]))
        for take in (1, 2, 3, 4)
    )
    yield Job(
        "enroll --passphrase",
        "3 takes of 1 word",
        lambda: service.enroll(name, takes, passphrase=True),
        ["enroll", name, *takes, "--passphrase"],
        [(f"/v1/speakers/{name}/enroll?passphrase=true", takes)],
    )
    yield Job(
        "verify a pass-phrase",
        "1 word",
        lambda: service.verify(name, test),
        ["verify", name, test],
        [(f"/v1/speakers/{name}/verify", [test])],
    )


def words(folder, scale, service):
    user, teacher, count = folder.name, voxkernel.Words(service.store), 4 * scale
    takes = {
        n: [voices.write(folder / f"takes/w{n}/{take}.wav", voices.word(n, take)) for take in (1, 2, 3)]
        for n in range(count)
    }
    test = voices.write(folder / "word.wav", voices.word(0, 4))
    spoken = [np.pad(voices.word(n % count, 5), (0, 2 * RATE)) for n in range(10 * scale)]
    stream = voices.write(folder / "stream.wav", np.concatenate(spoken))
    yield Job(
        "words teach",
        "4 words, 3 takes",
        lambda: teacher.teach(user, folder / "takes"),
        ["words", "teach", user, folder / "takes"],
        [(f"/v1/words/{user}/teach?word=w{n}", files) for n, files in takes.items()],
    )
    for when in "first after teaching", "again":
        yield Job(
            f"words recognize, {when}",
            "among 4",
            lambda: teacher.recognize(user, test),
            ["words", "recognize", user, test],
            [(f"/v1/words/{user}/recognize", [test])],
        )
    yield Job("words check", "4 words", lambda: teacher.check(user), ["words", "check", user])
    yield Job(
        "words listen",
        "10 commands",
        lambda: list(teacher.listen(user, stream)),
        ["words", "listen", user, stream],
    )


def experiments(folder, scale, service):
    corpus, trials, scores = folder / "corpus", folder / "trials.txt", folder / "scores.txt"
    files = [
        voices.write(
            corpus / f"s{n // 3}/{n % 3}.wav",
            voices.speech(voices.VOICES[n // 3 % 3], 4, n % 3 + 1, 0.8 + 0.04 * (n // 9) / scale**0.8),
        )
        for n in range(30 * scale)
    ]
    trials.write_text("".join(f"{a} {b}\n" for a in files[:15] for b in files[15:]))
    yield Job(
        "features",
        "30 files of 4 s",
        lambda: voxkernel.export_features(corpus, folder / "plp.ark", kind="plp"),
        ["features", corpus, "-o", folder / "plp.ark", "--kind", "plp"],
    )
    yield Job(
        "score",
        "30 files of 4 s",
        lambda: voxkernel.score(None, trials, progress=False).save(scores),
        ["score", "--trials", trials, "-o", scores],
    )
    key, systems = _scored_trials(folder, 20_000 * scale)
    yield Job("eval", "20,000 trials", lambda: voxkernel.evaluate(systems[0], key), ["eval", systems[0], key])
    yield Job(
        "fuse",
        "2 x 20,000 trials",
        lambda: voxkernel.fuse(key, systems, scores),
        ["fuse", key, *systems, "-o", scores],
    )


def _scored_trials(folder, count):
    rng, key, systems = np.random.default_rng(0), folder / "key.txt", [folder / "a.txt", folder / "b.txt"]
    names = [f"m{n % 100} t{n // 100}" for n in range(count)]
    labels = np.arange(count) % 100 == np.arange(count) // 100 % 100
    key.write_text("".join(f"{x} {'non' * (not y)}target\n" for x, y in zip(names, labels, strict=True)))
    for path in systems:
        values = rng.normal(size=count) + 3 * labels
        path.write_text("".join(f"{x} {y:.5f}\n" for x, y in zip(names, values, strict=True)))
    return key, systems


GROUPS = speakers, passphrases, words, experiments
