import io
import threading
import wave
from contextlib import ExitStack, contextmanager

import httpx2
import numpy as np
import pytest
import uvicorn

from voxkernel import Service
from voxkernel.audio.decode import read_audio
from voxkernel.service.demo import EXAMPLES
from voxkernel.web.app import create_app
from voxkernel.web.keys import Keys
from voxkernel.web.server import listen
from voxkernel.web.settings import Settings

KEY, VERIFY_KEY = "the-full-key-of-the-tests", "the-verify-key-of-the-tests"


class Client(httpx2.Client):
    key = KEY
    verify_only = {"Authorization": f"Bearer {VERIFY_KEY}"}  # noqa: RUF012

    def upload(self, path, *audio, headers=None, **options):
        """Each audio is bytes, or the name of an example."""
        contents = [a if isinstance(a, bytes) else (EXAMPLES / f"{a}.opus").read_bytes() for a in audio]
        files = [("audio", (f"clip {at}", data)) for at, data in enumerate(contents)]
        return self.post(path, files=files, params=options, headers=headers)


@contextmanager
def _serving(path, settings):
    with Service(path) as service, listen("127.0.0.1", 0) as listener:
        app = create_app(service, Keys(KEY, VERIFY_KEY), settings)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="websockets-sansio"))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            headers = {"Authorization": f"Bearer {KEY}"}
            with Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False) as client:
                client.service = service
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serving():
    """For a server that outlives one test: `with serving(path, Settings()) as client`."""
    return _serving


@pytest.fixture(scope="session")
def with_john(tmp_path_factory):
    path = tmp_path_factory.mktemp("john") / "store.db"
    with Service(path) as service:
        service.enroll("john", sorted(EXAMPLES.glob("john-[123].opus")))
    return path.read_bytes()


@pytest.fixture
def start(tmp_path, with_john):
    """Start a real server on loopback, with john enrolled from clips 1 to 3. Gives a client with its key."""
    path = tmp_path / "store.db"
    path.write_bytes(with_john)
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_serving(path, Settings(**settings)))


@pytest.fixture
def client(start):
    return start()


@pytest.fixture(scope="session")
def wav():
    """A WAV file's bytes, from names of examples and seconds of silence."""

    def make(*parts):
        samples = np.concatenate(
            [
                read_audio(EXAMPLES / f"{part}.opus").samples
                if isinstance(part, str)
                else np.zeros(part * 16000)
                for part in parts
            ]
        )
        data = io.BytesIO()
        with wave.open(data, "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
        return data.getvalue()

    return make
