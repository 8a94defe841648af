"""Every refusal as JSON: an HTTP status, a code that never changes, and a message."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from voxkernel import errors
from voxkernel.web.advice import Advising

_STATUSES: dict[type[errors.VoxkernelError], int] = {  # the first that fits
    errors.UnknownName: 404,
    errors.NameTaken: 409,
    errors.StaleVersion: 409,
    errors.Forbidden: 403,
    errors.BadRequest: 400,
    errors.TooLarge: 413,
    errors.UnusableAudio: 422,
    errors.Locked: 423,
}
_CODES = {  # of the refusals that only HTTP has
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    413: errors.TooLarge.code,
    429: "busy",
}
_MEANINGS = {
    400: "The call is wrong",
    401: "The key is missing or wrong",
    403: "This key may not do this",
    404: "Nobody goes by this name",
    408: "The body arrived too slowly",
    409: "The name is taken, or the version is no longer the latest",
    413: "The body or the audio is past a limit",
    422: "The audio is unusable",
    423: "The name is locked",
    429: "Too many requests are in progress",
    503: "The store cannot be used",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    error: str
    message: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning} for status, meaning in _MEANINGS.items()
}
EXPECTED = (errors.VoxkernelError, HTTPException, RequestValidationError)


async def handle(_: Request, error: Exception) -> JSONResponse:
    return response_to(error)


def response_to(error: Exception) -> JSONResponse:
    """The server's own faults are explained in its log: a caller does not learn where the store is."""
    if isinstance(error, HTTPException):
        code = _CODES.get(error.status_code, errors.BadRequest.code)
        return _response(error.status_code, code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return _response(400, errors.BadRequest.code, " ".join(map(_fault, error.errors())))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return _response(status, error.code, str(error))
    if isinstance(error, errors.StoreError):
        _log.error("%s", error)
        message = "The store cannot be used just now; the server's log says why. Try again."
        return _response(503, error.code, message, {"Retry-After": "1"})
    _log.error("A request failed.", exc_info=error)
    return _response(500, errors.VoxkernelError.code, "The server failed; its log says why.")


def _fault(fault: Mapping[str, Any]) -> str:
    if fault["loc"][0] == "body":
        return f"Send a file in the multipart field `{fault['loc'][-1]}`."
    return f"{fault['loc'][-1]}: {fault['msg']}."


def _response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return Advising(asdict(Problem(code, message)), status, headers)
