"""A `voxkernel serve` of our own on loopback, and a light client for it, to measure with."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection

import psutil

from tools import voices

KEY = secrets.token_urlsafe(32)
_BOUNDARY = secrets.token_hex(16)
_HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}


def wav(voice, number, seconds=5):
    """The start of an example clip, as a WAV file."""
    return voices.wav(voices.clip(f"{voice}-{number}")[: seconds * voices.RATE])


@contextmanager
def serving(store, log=None):
    """Yields the process and its port."""
    command = [sys.executable, "-m", "voxkernel", "serve", "--port", "0", "--store", str(store), "--json"]
    environment = {**os.environ, "VOXKERNEL_API_KEY": KEY}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log) as process:
        try:
            started = json.loads(process.stdout.readline())
            if "error" in started:
                sys.exit(started["message"])
            yield process, int(started["url"].rpartition(":")[2])
        finally:
            if process.poll() is None:
                process.terminate()


class Client(HTTPConnection):
    def __init__(self, port):
        super().__init__("127.0.0.1", port, timeout=120)

    def post(self, path, *audio):
        """The status and the JSON."""
        opening = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'
        parts = b"".join(opening.encode() + data + b"\r\n" for data in audio)
        self.request("POST", path, parts + f"--{_BOUNDARY}--\r\n".encode(), _HEADERS)
        response = self.getresponse()
        return response.status, json.load(response)
