"""What surrounds every route: the checks before a body is read, then JSON for failures and safe headers."""

import asyncio
import re
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxkernel.web.backend import Metrics
from voxkernel.web.keys import Grant, Keys, Role
from voxkernel.web.problems import response_to
from voxkernel.web.settings import Settings

_PUBLIC = re.compile(r"/|/healthz|/openapi\.json|/page/[\w.-]+")
_VERIFY = re.compile(r"/v1/speakers/[^/]+/(verify|challenge)")
# Each of these shows a key that is limited to a group nobody else. Words and metrics know no groups.
_IN_A_GROUP = re.compile(
    r"/v1/(speakers(/[^/]+(/(enroll|adapt|verify|challenge|rollback|unlock))?)?"
    r"|identify|timeline|listen|compare|groups|audit|check|takes/check|settings)"
)


class Gate:
    """Closed by default: a route needs the full key unless it is listed here."""

    def __init__(self, app: ASGIApp, keys: Keys, settings: Settings, metrics: Metrics) -> None:
        self._app, self._keys, self._settings = app, keys, settings
        self._inside = 0  # only the event loop touches it
        metrics.in_progress.set_function(lambda: self._inside)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] in ("http", "websocket"):
            # Route on the path as it was sent, so that a name may hold a slash, written %2F.
            scope["path"] = scope["raw_path"].decode("latin-1")
        if scope["type"] != "http" or _PUBLIC.fullmatch(scope["path"]):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scope["auth"] = grant = self._grant(headers, scope["path"])
        self._check_size(int(headers.get("content-length", 0)))
        if self._inside >= self._settings.max_queue:
            raise HTTPException(429, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
        self._inside += 1
        try:
            with grant.acting():
                return await self._app(scope, self._limited(receive), send)
        finally:
            self._inside -= 1

    def _grant(self, headers: Headers, path: str) -> Grant:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        grant = self._keys.grant_of(key)
        if grant is None or scheme.lower() != "bearer":
            message = "The key is missing or wrong. Send the header `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if grant.role is Role.VERIFY_ONLY and not _VERIFY.fullmatch(path):
            raise HTTPException(403, "This key can only verify. Use the server's full key.")
        if grant.group is not None and not _IN_A_GROUP.fullmatch(path):
            raise HTTPException(403, "A key that is limited to a group cannot do this. Use the full key.")
        return grant

    def _check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_megabytes) * 2**20:
            raise HTTPException(
                413, f"The request is larger than {limit} MB. Send less audio, or compress it as FLAC."
            )

    def _limited(self, receive: Receive) -> Receive:
        """A body may come without a length, or so slowly that it would keep its place for ever."""
        seconds, size = self._settings.upload_seconds, 0
        deadline = asyncio.get_running_loop().time() + seconds

        async def limited() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The upload took over {seconds:g} s. Send less audio.") from None
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return limited


_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Envelope:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, answered = time.perf_counter(), False

        async def stamped(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message).update(_HEADERS)
                route = getattr(scope.get("route"), "name", "none")  # never the path, which holds a name
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, stamped)
        except Exception as error:
            if answered:
                raise
            await response_to(error)(scope, receive, stamped)
