"""The parts of a request: names in the path, options in the query, audio in the body."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request, UploadFile
from pydantic import AfterValidator

from voxkernel.audio.recording import Clip
from voxkernel.errors import BadRequest

_LONGEST_FILE_NAME = 200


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
    known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    for option, value in request.query_params.items():
        if "\N{REPLACEMENT CHARACTER}" in value:
            raise BadRequest("The query is not percent-encoded UTF-8. Write café as caf%C3%A9.")
        if option not in known:
            raise BadRequest(
                f"There is no option {option!a} here. Choose from: {', '.join(known) or 'none'}."
            )
        if len(request.query_params.getlist(option)) > 1:
            raise BadRequest(f"The option {option} is given twice. Give it once.")


async def _reading(
    channel: Channel = None, start: Start = None, end: End = None, format: Format = None, rate: Rate = None
) -> Clip:
    """How the body's audio is to be read: a clip that lacks only its source."""
    return Clip(b"", channel, start, end, format=format, rate=rate)


Reading = Annotated[Clip, Depends(_reading)]


async def _clips(request: Request, audio: list[UploadFile], reading: Reading) -> list[Clip]:
    if strays := set(await request.form()) - {"audio"}:
        raise BadRequest(f"The body takes only `audio`, not {min(strays)!a}. Put options in the query.")
    return [
        replace(reading, source=each.file, name=(each.filename or "audio")[-_LONGEST_FILE_NAME:])
        for each in audio
    ]


async def _clip(request: Request, audio: UploadFile, reading: Reading) -> Clip:
    if (count := len((await request.form()).getlist("audio"))) > 1:
        raise BadRequest(f"This call takes one recording, not {count}.")
    return (await _clips(request, [audio], reading))[0]


Recordings = Annotated[list[Clip], Depends(_clips)]
Recording = Annotated[Clip, Depends(_clip)]
