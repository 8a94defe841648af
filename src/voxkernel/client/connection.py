"""Requests to a server, and its answers as the package's own results and errors."""

import math
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any, cast
from urllib.parse import quote, urlsplit

from pydantic import TypeAdapter, ValidationError

from voxkernel import errors
from voxkernel.audio.recording import Audio
from voxkernel.client.uploads import uploads
from voxkernel.scoring.metrics import COSTS, Cost
from voxkernel.service.decisions import Decision
from voxkernel.service.voices import clean_name

try:
    import httpx2
except ImportError as error:
    raise errors.MissingExtra("Client needs the extra `client`: pip install 'voxkernel[client]'") from error


@dataclass(frozen=True, kw_only=True)
class Verdict(Decision):
    """A decision as a verify-only key is told it, without its scores."""

    score: float = math.nan
    threshold: float = math.nan
    expected_frr: float = math.nan
    condition: str = ""
    model: str = ""

    def __str__(self) -> str:
        return f"Accepted as {self.name}." if self else f"Rejected as {self.name}: {self.reason}."


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        address, key = urlsplit(url), (key or os.environ.get("VOXKERNEL_API_KEY", "")).strip()
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise errors.BadRequest("Give the server's address as http://HOST:PORT or https://HOST.")
        if not (key and key.isascii() and key.isprintable()):
            raise errors.BadRequest("Give the server's key, as `key` or in VOXKERNEL_API_KEY.")
        self.url, self.key, self.timeout = url.rstrip("/"), key, timeout
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {key}"}, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def get[T](self, kind: type[T], path: str, /, **options: Any) -> T:
        return self.parsed(kind, self.call("GET", path, **options))

    def post[T](self, kind: type[T], path: str, audio: Sequence[Audio] = (), /, **options: Any) -> T:
        return self.parsed(kind, self.call("POST", path, audio, **options))

    def call(self, method: str, path: str, audio: Sequence[Audio] = (), /, **options: Any) -> Any:
        """The answer's JSON, or None if it has none. An option that is None is left to the server."""
        with ExitStack() as opened:
            files, reading = uploads(audio, opened)
            response = self.send(method, path, files, reading | options)
        try:
            return response.json() if response.status_code != httpx2.codes.NO_CONTENT else None
        except ValueError as error:
            raise self.foreign() from error

    def send(self, method: str, path: str, files: Any, options: Mapping[str, Any]) -> httpx2.Response:
        """A call is never repeated: a second `verify` would be a replay, or count toward a lock."""
        query = {name: value for name, value in options.items() if value is not None}
        try:
            response = self._http.request(method, self.url + path, params=query, files=files or None)
        except httpx2.HTTPError as error:
            raise self.unreachable(error) from error
        if not response.is_success:
            try:
                answer = response.json()
                raise refusal(answer["error"], answer["message"])
            except ValueError, KeyError, TypeError:  # from a proxy, say
                kind = errors.TooLarge if response.status_code == 413 else errors.ServerError
                raise kind(f"{self.url}: answered {response.status_code} {response.reason_phrase}.") from None
        return response

    def parsed[T](self, kind: type[T], answer: object) -> T:
        try:
            result: T = _adapter(cast(Hashable, kind)).validate_python(answer)
        except ValidationError as error:
            raise self.foreign() from error
        return result

    def decision(self, answer: Any) -> Decision:
        return self.parsed(Decision if isinstance(answer, dict) and "score" in answer else Verdict, answer)

    def unreachable(self, cause: Exception) -> errors.ServerError:
        return errors.ServerError(
            f"{self.url}: no answer ({str(cause) or type(cause).__name__}). Check the address and the server."
        )

    def foreign(self) -> errors.ServerError:
        return errors.ServerError(f"{self.url}: did not answer as this release of voxkernel does.")


def refusal(code: str, message: str) -> errors.VoxkernelError:
    """The error with this code. One that only HTTP has becomes a ServerError that carries it."""
    kind = next((each for each in _kinds(errors.VoxkernelError) if each.code == code), errors.ServerError)
    error = kind(message)
    error.code = code
    return error


def cost_option(cost: Cost | str | None) -> str | None:
    if not isinstance(cost, Cost):
        return cost
    if len(cost.priors) == 1:
        return f"{cost.priors[0]},{cost.c_miss},{cost.c_fa}"
    if preset := next((name for name, each in COSTS.items() if each == cost), None):
        return preset
    raise errors.BadRequest("A server takes a cost with one target prior, or a preset. Give one of those.")


def segment(name: str) -> str:
    """A name as one step of a path, even if it is ".." or holds a slash."""
    return quote(clean_name(name), safe="").replace(".", "%2E")


def _kinds(base: type[errors.VoxkernelError]) -> Iterator[type[errors.VoxkernelError]]:
    yield base
    for kind in base.__subclasses__():
        yield from _kinds(kind)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
