"""What every live socket does: the key, the limits, decoding, and failures as messages.

The first message is JSON, with the key and the options. Audio follows in binary messages, and any further
text message ends it. A key is never taken from the URL, which proxies log.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, Protocol

from fastapi import HTTPException, WebSocket, WebSocketDisconnect
from fastapi.encoders import jsonable_encoder
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from voxkernel.arrays import Samples
from voxkernel.audio.decode import WIDE_RATE
from voxkernel.audio.decoder import Decoder
from voxkernel.errors import BadRequest, TooLarge
from voxkernel.web.backend import Backend
from voxkernel.web.keys import Grant
from voxkernel.web.problems import response_to

type Event = dict[str, Any]

_GREETING_SECONDS = 10  # to send the first message
_BATCH_SECONDS, _BATCH_BYTES = 0.2, 1 << 15  # telephony's 20 ms packets would cost more than their sound
_POLICY_VIOLATION = 1008  # the code with which a socket closes after an error


class Opening(BaseModel):
    """The first message."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    key: str | None = None  # or the header `Authorization`, which a browser cannot set
    format: str | None = None
    rate: int | None = None
    channel: int | None = Field(None, ge=1)


class Hearer(Protocol):
    """What a socket feeds. Its methods block, and run on a worker."""

    def hear(self, blocks: Iterable[Samples], *, last: bool) -> Iterable[Event]: ...
    @property
    def done(self) -> bool: ...
    def close(self) -> None: ...


async def converse[Options: Opening](
    socket: WebSocket, kind: type[Options], begin: Callable[[Backend, Grant, Options], Hearer]
) -> None:
    """`begin` must refuse a key that may not use the route."""
    backend: Backend = socket.app.state.backend
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            grant, options = await _greeting(socket, kind)
            if backend.sessions >= backend.settings.max_sessions:
                raise HTTPException(429, "The server has as many live sessions as it takes. Try again soon.")
            backend.sessions += 1
            try:
                with grant.acting():
                    await _run(socket, backend, options, partial(begin, backend, grant, options))
            finally:
                backend.sessions -= 1
        except WebSocketDisconnect:
            raise
        except Exception as error:
            await socket.send_json({"event": "error", **json.loads(bytes(response_to(error).body))})
            await socket.close(_POLICY_VIOLATION)
        else:
            await socket.close()


async def _greeting[Options: Opening](socket: WebSocket, kind: type[Options]) -> tuple[Grant, Options]:
    text = await _receive(socket, _GREETING_SECONDS)
    if text is None:
        raise HTTPException(408, f"No first message came within {_GREETING_SECONDS} s. Send it at once.")
    if socket.scope["query_string"] or not isinstance(text, str):
        raise BadRequest("Send the key and the options as JSON text in the first message, not in the URL.")
    try:
        options = kind.model_validate_json(text)
    except ValidationError as error:
        faults = (": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors()[:5])
        raise BadRequest(f"The first message is wrong. {'. '.join(faults)}.") from None
    scheme, _, key = socket.headers.get("authorization", "").partition(" ")
    grant: Grant | None = socket.app.state.keys.grant_of(options.key or key * (scheme.lower() == "bearer"))
    if grant is None:
        raise HTTPException(401, 'The key is missing or wrong. Send it first: {"key": KEY}.')
    return grant, options


async def _run(socket: WebSocket, backend: Backend, options: Opening, begin: Callable[[], Hearer]) -> None:
    decoder = Decoder(WIDE_RATE, format=options.format, rate=options.rate, channel=options.channel)
    hearer, settings, heard = await backend.work(begin), backend.settings, 0.0

    def limited(blocks: Iterable[Samples]) -> Iterator[Samples]:
        nonlocal heard
        most = min(heard + settings.max_seconds, settings.session_seconds)
        for block in blocks:
            if (heard := heard + len(block) / WIDE_RATE) > most:
                raise TooLarge(
                    f"the stream: too long: a session takes {settings.session_seconds:g} s of audio, and one "
                    f"message {settings.max_seconds:g} s. Start another session."
                )
            yield block

    try:
        await socket.send_json({"event": "ready"})
        async with aclosing(_batches(socket, backend)) as batches:
            async for chunk in batches:
                blocks = limited(decoder.finish() if chunk is None else decoder.feed(chunk))
                events: list[Event] = []
                try:
                    await backend.work(partial(_collect, events, hearer, blocks, chunk is None))
                finally:  # what came before a failure is told too
                    for event in events:
                        await socket.send_json(jsonable_encoder(event))
                if hearer.done:
                    break
    finally:
        decoder.close()
        await asyncio.shield(backend.work(hearer.close))


def _collect(events: list[Event], hearer: Hearer, blocks: Iterable[Samples], last: bool) -> None:
    events.extend(hearer.hear(blocks, last=last))


async def _batches(socket: WebSocket, backend: Backend) -> AsyncGenerator[bytes | None]:
    """The audio, a little at a time, and then None."""
    settings, clock = backend.settings, asyncio.get_running_loop().time
    held, due, closing = bytearray(), 0.0, clock() + settings.session_seconds
    while True:
        message = await _receive(socket, due - clock() if held else settings.idle_seconds)
        if clock() > closing:
            raise HTTPException(408, f"A session lasts {settings.session_seconds:g} s. Start another.")
        if message is None and not held:
            raise HTTPException(408, f"No audio came for {settings.idle_seconds:g} s. Start another session.")
        if isinstance(message, bytes):
            due = due if held else clock() + _BATCH_SECONDS
            held += message
        if held and (not isinstance(message, bytes) or len(held) >= _BATCH_BYTES or clock() >= due):
            yield bytes(held)
            held.clear()
        if isinstance(message, str):
            yield None
            return


async def _receive(socket: WebSocket, seconds: float) -> str | bytes | None:
    """None if nothing comes in time."""
    try:
        async with asyncio.timeout(seconds):
            message = await socket.receive()
    except TimeoutError:
        return None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message.get("code", 1000))
    content: str | bytes = message["text"] if message.get("bytes") is None else message["bytes"]
    return content
