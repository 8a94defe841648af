import numpy as np
import pytest

from tools.voices import RATE, clip
from voxkernel import Service
from voxkernel.service.demo import EXAMPLES


@pytest.fixture(scope="session")
def talk():
    """Samples and true turns, from names of example clips with half a second of quiet after each."""

    def make(*names):
        rng, parts, turns = np.random.default_rng(0), [], []
        for name in names:
            start, samples = sum(map(len, parts)) / RATE, clip(name)
            turns.append((start, start + len(samples) / RATE, name.partition("-")[0]))
            parts += [samples, np.zeros(RATE // 2)]
        samples = np.concatenate(parts)
        return np.float32(samples + rng.normal(0, 1e-4, len(samples))), turns

    return make


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory):
    path = tmp_path_factory.mktemp("enrolled") / "store.db"
    with Service(path) as service:
        for voice, group in ("john", "home"), ("ljspeech", "work"):
            service.enroll(voice, sorted(EXAMPLES.glob(f"{voice}-[123].opus")), group=[group])
    return path.read_bytes()


@pytest.fixture
def store(tmp_path, enrolled):
    """john, of the group home, and ljspeech, of work, each from clips 1 to 3. cori is a stranger."""
    path = tmp_path / "voices.db"
    path.write_bytes(enrolled)
    return path


@pytest.fixture
def service(store):
    with Service(store) as service:
        yield service
