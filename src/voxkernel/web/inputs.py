"""The parts of a request: names in the path, options in the query, audio in the body."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, BinaryIO, cast
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest

_LONGEST_FILE_NAME = 200
_LARGEST_IN_MEMORY = 2**20
_SEND_AUDIO = "Send a recording as the body, or files in the multipart field `audio`."


def _decoded(segment: str) -> str:
    return unquote(segment, errors="strict")


Name = Annotated[str, Path(description="Any printable text, percent-encoded."), AfterValidator(_decoded)]
Far = Annotated[
    float | None, Query(gt=0, lt=1, description="False-accept rate: 0.01 is 1%. Default: the server's.")
]
CostPreset = Annotated[str | None, Query(description="Decide by a cost preset, such as sre10, not by far.")]
Channel = Annotated[int | None, Query(ge=1, description="The channel to hear, from 1.")]
Start = Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="Hear from this second.")]
End = Annotated[float | None, Query(gt=0, allow_inf_nan=False, description="Hear up to this second.")]
Format = Annotated[str | None, Query(description="For audio with no header: pcm, ulaw, alaw, ...")]
Rate = Annotated[int | None, Query(ge=1, le=10**7, description="The sample rate of audio with no header.")]


async def check_options(request: Request) -> None:
    """A misspelt or misplaced `far` must not quietly become the default."""
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = {each["name"]: each for each in operation.get("parameters", ()) if each["in"] == "query"}
    for option, value in request.query_params.items():
        if "\N{REPLACEMENT CHARACTER}" in value:
            raise BadRequest("The query is not percent-encoded UTF-8. Write café as caf%C3%A9.")
        if option not in known:
            raise BadRequest(
                f"There is no option {option!r} here. Choose from: {', '.join(known) or 'none'}."
            )
        if len(request.query_params.getlist(option)) > 1 and "array" not in _types(known[option]["schema"]):
            raise BadRequest(f"The option {option} is given twice. Give it once.")


def _types(schema: dict[str, Any]) -> list[str | None]:
    return [choice.get("type") for choice in schema.get("anyOf", [schema])]


async def _reading(
    channel: Channel = None, start: Start = None, end: End = None, format: Format = None, rate: Rate = None
) -> Clip:
    """How the body's audio is to be read: a clip that lacks only its source."""
    return Clip(b"", channel, start, end, format=format, rate=rate)


Reading = Annotated[Clip, Depends(_reading)]


async def _clips(request: Request, reading: Reading) -> AsyncIterator[list[Clip]]:
    """The files in the multipart field `audio` or, under any other content type, the body itself."""
    async with AsyncExitStack() as files:
        multipart = request.headers.get("content-type", "").lower().startswith("multipart/")
        try:
            uploads = await (_parts if multipart else _whole_body)(request, files)
        except (ClientDisconnect, ValueError) as error:
            raise BadRequest(f"The body is cut short or malformed. {_SEND_AUDIO}") from error
        yield [
            replace(reading, source=each.file, name=(each.filename or "audio")[-_LONGEST_FILE_NAME:])
            for each in uploads
        ]


async def _parts(request: Request, files: AsyncExitStack) -> list[UploadFile]:
    form = await files.enter_async_context(request.form())
    uploads = [each for each in form.getlist("audio") if isinstance(each, UploadFile)]
    if not uploads or len(uploads) < len(form.getlist("audio")):
        raise BadRequest(_SEND_AUDIO)
    if strays := set(form) - {"audio"}:
        raise BadRequest(f"The body takes only `audio`, not {min(strays)!r}. Put options in the query.")
    return uploads


async def _whole_body(request: Request, files: AsyncExitStack) -> list[UploadFile]:
    spool = files.enter_context(SpooledTemporaryFile(_LARGEST_IN_MEMORY))  # noqa: SIM115
    upload = UploadFile(cast(BinaryIO, spool))
    async for chunk in request.stream():
        await upload.write(chunk)
    await upload.seek(0)
    if await upload.read(6) in (b"", b"audio=", b'{"audi'):  # nothing, or a field sent as a form or as JSON
        raise BadRequest(_SEND_AUDIO)
    await upload.seek(0)
    return [upload]


def describe_bodies(openapi: dict[str, Any]) -> None:
    """FastAPI cannot tell that routes take audio, since it may come in two ways."""
    file = {"type": "string", "format": "binary"}
    parts = {
        "type": "object",
        "required": ["audio"],
        "properties": {"audio": {"type": "array", "items": file}},
    }
    content = {"multipart/form-data": {"schema": parts}, "application/octet-stream": {"schema": file}}
    for operation in (path["post"] for path in openapi["paths"].values() if "post" in path):
        if any(option["name"] == "channel" for option in operation.get("parameters", ())):
            operation["requestBody"] = {"required": True, "content": content}


Recordings = Annotated[list[Clip], Depends(_clips)]


async def _clip(clips: Recordings) -> Clip:
    if len(clips) > 1:
        raise BadRequest(f"This call takes one recording, not {len(clips)}.")
    return clips[0]


Recording = Annotated[Clip, Depends(_clip)]
