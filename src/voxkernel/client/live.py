"""`Service.session` and `Service.listen`, over a server's sockets."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any, Self

from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, WebSocketException
from websockets.sync.client import connect

from voxkernel.audio.decode import WIDE_RATE
from voxkernel.audio.streams import Stream, follow, stream_start
from voxkernel.client.connection import Connection, refusal
from voxkernel.service.sessions import State
from voxkernel.service.turns import Turn

_MESSAGE_BYTES = 1 << 16


class _Socket:
    """Audio goes out, and events come back. An event that is an error is raised."""

    def __init__(self, server: Connection, path: str, options: dict[str, Any]) -> None:
        self._server, self._open, self.ended = server, ExitStack(), False
        given = {name: value for name, value in options.items() if value is not None}
        try:
            opening = connect(f"ws{server.url[4:]}{path}", open_timeout=server.timeout, compression=None)
            self._socket = self._open.enter_context(opening)
        except (OSError, WebSocketException) as error:
            raise server.unreachable(error) from error
        try:
            self._send(json.dumps({"key": server.key, **given}))
            if next(self._events(wait=True), {}).get("event") != "ready":
                raise server.foreign()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.ended = True
        self._open.close()

    def send(self, audio: bytes) -> Iterator[dict[str, Any]]:
        """The events that have come by the time that it is sent."""
        for start in range(0, max(len(audio), 1), _MESSAGE_BYTES):
            self._send(audio[start : start + _MESSAGE_BYTES])
            yield from self._events(wait=False)

    def finish(self) -> Iterator[dict[str, Any]]:
        self._send("end")
        return self._events(wait=True)

    def _send(self, message: str | bytes) -> None:
        with suppress(ConnectionClosed):  # what is still to be read says why
            self._socket.send(message)

    def _events(self, *, wait: bool) -> Iterator[dict[str, Any]]:
        while not self.ended:
            try:
                event = json.loads(self._socket.recv(self._server.timeout if wait else 0))
            except ConnectionClosedOK:
                self.ended = True
            except (ConnectionClosed, TimeoutError) as error:
                if isinstance(error, TimeoutError) and not wait:
                    return
                raise self._server.unreachable(error) from error
            else:
                if event["event"] == "error":
                    raise refusal(event["error"], event["message"])
                yield event


class Session:
    """As `Service.session` gives, but its state follows the audio by the time that the server takes."""

    def __init__(self, server: Connection, path: str, **options: object) -> None:
        self.state = State(event="need_more_speech")
        self._server, self._socket = server, _Socket(server, path, options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def done(self) -> bool:
        """True once no more audio can change the state."""
        return self._socket.ended

    def feed(self, chunk: bytes) -> State:
        """Send the stream's next bytes, and give the latest state that the server has told."""
        return self._follow(self._socket.send(chunk))

    def finish(self) -> State:
        """The stream has ended: wait for the decision."""
        self._follow(self._socket.finish())
        self.close()
        return self.state

    def close(self) -> None:
        self._socket.close()

    def _follow(self, events: Iterator[dict[str, Any]]) -> State:
        try:
            for event in events:
                told = event.get("decision")
                state = self._server.parsed(State, {**event, "decision": None})
                self.state = replace(state, decision=told and self._server.decision(told))
        except Exception:
            self.state = State(event="rejected" if self.state else self.state.event)
            self.close()
            raise
        return self.state


def listen(
    server: Connection, stream: Stream, on_open: Callable[[], object], options: dict[str, Any]
) -> Iterator[Turn]:
    def events(socket: _Socket) -> Iterator[dict[str, Any]]:
        for block in follow(stream, WIDE_RATE, on_open):
            yield from socket.send(block.astype("<f4").tobytes())
        yield from socket.finish()

    start = stream_start(stream)
    with closing(_Socket(server, "/v1/listen", {"format": "f32le", "rate": WIDE_RATE, **options})) as socket:
        for turn in (server.parsed(Turn, event) for event in events(socket) if event["event"] == "turn"):
            yield replace(turn, start=round(start + turn.start, 2), end=round(start + turn.end, 2))
