import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from voxkernel.training.setup import downloads


class Files(BaseHTTPRequestHandler):
    """Serves `server.files`, by way of a redirection as both real hosts do."""

    def do_GET(self):
        server, name = self.server, self.path.rpartition("/")[2]
        if not self.path.startswith("/mirror/"):
            return self.answer(302, Location=f"/mirror/{name}")
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        server.asked.append((name, start))
        if server.status:
            return self.answer(server.status)
        body = server.files[name][start * server.ranges :]
        self.answer(206 if server.ranges else 200, len(body))
        return self.wfile.write(body[: server.cuts.pop(0) if server.cuts else None])

    def answer(self, status, length=0, **headers):
        self.send_response(status)
        for header in {**headers, "Content-Length": length}.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


class Host(ThreadingHTTPServer):
    status = None  # of every answer
    ranges = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Files)
        self.files, self.asked, self.cuts = {}, [], []  # the next answers stop after so many bytes

    def offer(self, download, content):
        """That download, with this content and from here."""
        self.files[download.name] = content
        url = f"http://127.0.0.1:{self.server_port}/{download.name}"
        return replace(download, url=url, size=len(content), sha256=hashlib.sha256(content).hexdigest())


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Host() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
