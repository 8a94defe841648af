from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import voxkernel
from voxkernel.audio.decode import read_audio
from voxkernel.service.words import Words

EXAMPLES = Path(voxkernel.__file__).parent / "examples" / "words" / "cori"
FORMANTS = {"a": (750, 1200, 2600), "i": (290, 2300, 3000), "u": (310, 750, 2400)}


class Voice:
    """The example clips of one synthetic voice, and vowels made to order."""

    words = ("coffee", "music", "water", "window")
    folder = EXAMPLES

    @staticmethod
    def path(word, take):
        return EXAMPLES / word / f"{take}.opus"

    @staticmethod
    @cache
    def samples(word, take):
        return read_audio(Voice.path(word, take)).samples

    @staticmethod
    def quiet(seconds, seed=0):
        return 1e-4 * np.random.default_rng(seed).standard_normal(int(16000 * seconds), dtype=np.float32)

    @staticmethod
    def vowel(name, seconds, seed, *, whispered=False, margin=0.3):
        rng, length = np.random.default_rng(seed), int(16000 * seconds)
        pulses = np.arange(length) % rng.integers(100, 125) == 0
        sound = rng.standard_normal(length) if whispered else pulses + 0.01 * rng.standard_normal(length)
        for hz in np.array(FORMANTS[name]) * rng.uniform(0.97, 1.03, 3):
            sound = lfilter([1], [1, -1.95 * np.cos(2 * np.pi * hz / 16000), 0.975**2], sound)
        sound = np.pad(sound * (0.01 if whispered else 0.1) / sound.std(), int(16000 * margin))
        return (sound + 1e-4 * rng.standard_normal(len(sound))).astype(np.float32), 16000


@pytest.fixture(scope="session")
def voice():
    return Voice


@pytest.fixture
def words(tmp_path):
    with Words(tmp_path / "words.db") as words:
        yield words


@pytest.fixture
def ana(words, taught):
    """A copy of `taught` that a test may change."""
    words.from_bytes("ana", taught.to_bytes("ana"))
    return words


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """Three takes of four words, taught by "ana". Tests must not change it."""
    with Words(tmp_path_factory.mktemp("taught") / "words.db") as words:
        words.teach("ana", {word: [Voice.path(word, take) for take in (1, 2, 3)] for word in Voice.words})
        yield words
