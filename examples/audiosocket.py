"""Verify callers of an Asterisk exchange, through its AudioSocket protocol.

    python examples/audiosocket.py [PORT]

The caller keys in their enrolled number and #, and then speaks. Each call prints a line of JSON.
AudioSocket has no key and no encryption, so this listens on loopback alone.
"""

import json
import socketserver
import struct
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import voxkernel

HEADER = struct.Struct(">BH")  # a packet's type, and the length of its payload
HANG_UP, CALL_ID, DIGIT, AUDIO, ERROR = 0x00, 0x01, 0x03, 0x10, 0xFF
RATE = 8000  # of AUDIO: 16-bit little-endian samples
LONGEST_NUMBER, LONGEST_CALL_SECONDS = 32, 120


class Bridge(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(
        self, port: int, service: voxkernel.Service, report: Callable[[dict[str, Any]], None]
    ) -> None:
        super().__init__(("127.0.0.1", port), Call)
        self.service, self.report = service, report


class Call(socketserver.StreamRequestHandler):
    server: Bridge
    timeout = 30  # seconds without a packet

    def handle(self) -> None:
        result: dict[str, Any] = {"call": None, "name": None, "accepted": False, "reason": "hung_up"}
        try:
            self.verify(result)
        except voxkernel.VoxkernelError as refusal:
            result["reason"] = refusal.code
        except OSError, ValueError:
            result["reason"] = "bad_connection"
        self.server.report(result)
        with suppress(OSError):
            self.wfile.write(HEADER.pack(HANG_UP, 0))  # which hands the call back to the dialplan

    def verify(self, result: dict[str, Any]) -> None:
        packets, number = self.packets(), b""
        for kind, payload in packets:
            if kind == CALL_ID:
                result["call"] = str(uuid.UUID(bytes=payload))
            elif kind == DIGIT and payload == b"#":
                break
            elif kind == DIGIT:
                number = (number + payload)[-LONGEST_NUMBER:]
        else:
            return
        result["name"] = number.decode("ascii", "replace")
        with self.server.service.session(result["name"], format="pcm", rate=RATE) as session:
            for kind, payload in packets:
                if kind == AUDIO:
                    session.feed(payload)
                if session.done:
                    break
            if (decision := session.finish().decision) is not None:
                result.update(accepted=decision.accepted, reason=decision.reason)

    def packets(self) -> Iterator[tuple[int, bytes]]:
        """Until the call ends."""
        deadline = time.monotonic() + LONGEST_CALL_SECONDS
        while len(header := self.rfile.read(HEADER.size)) == HEADER.size:
            kind, length = HEADER.unpack(header)
            if kind in (HANG_UP, ERROR) or time.monotonic() > deadline:
                return
            yield kind, self.rfile.read(length)


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
    with voxkernel.Service() as service:
        Bridge(port, service, lambda result: print(json.dumps(result), flush=True)).serve_forever()
