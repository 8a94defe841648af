import json
import os
import re
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection
from subprocess import PIPE, Popen

from voxkernel.cli.app import main


def test_it_makes_a_key_and_finishes_its_requests_when_stopped(tmp_path, wav):
    command = [sys.executable, "-m", "voxkernel", "serve", "--port", "0", "--store", tmp_path / "new.db"]
    environment = {**os.environ, "VOXKERNEL_API_KEY": ""}
    opening = b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    body = opening + wav("john-1") + b"\r\n--x--\r\n"
    with Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True) as server:
        try:
            port, key = re.fullmatch(
                r"Open http://127.0.0.1:(\d+)/#key=(.{43})\n", server.stdout.readline()
            ).groups()
            headers = {
                "Authorization": f"Bearer {key}",
                "Content-Type": "multipart/form-data; boundary=x",
                "Content-Length": str(len(body)),
                "Expect": "100-continue",
            }
            with closing(HTTPConnection("127.0.0.1", int(port), timeout=120)) as connection:
                connection.request("POST", "/v1/speakers/john/enroll", headers=headers)
                assert b"100 Continue" in connection.sock.recv(100)  # the request is in progress
                server.terminate()
                connection.send(body)
                assert json.load(connection.getresponse())["name"] == "john"
            assert server.wait(60) == 0
            assert key not in server.stderr.read()
        finally:
            server.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["new.db"]  # closed, so no log is left


def test_a_taken_port_is_a_wrong_call(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "--port" in capsys.readouterr().err
