"""The options that say how a recording is to be read, written once for every verb that takes one."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voxkernel.cli.common import ChannelOption
from voxkernel.errors import BadRequest

if TYPE_CHECKING:
    from voxkernel.audio.recording import Clip
    from voxkernel.audio.streams import Stream

_LONGEST_TIME = 1e9


def _parse_time(text: str) -> float:
    """Seconds, or a player's m:ss or h:mm:ss."""
    with suppress(ValueError):
        parts = [float(part) for part in text.strip().removesuffix("s").replace(",", ".").split(":")]
        if len(parts) <= 3 and all(0 <= part < _LONGEST_TIME for part in parts):
            return float(sum(part * 60**place for place, part in enumerate(reversed(parts))))
    raise typer.BadParameter(f"{text!r} is not a time. Give seconds, such as 75.5, or 1:15.5.")


def _time_option(name: str, text: str) -> Any:
    return typer.Option(name, parser=_parse_time, metavar="TIME", help=text)


StreamArgument = Annotated[
    str | None, typer.Argument(metavar="[FILE]", help="- is standard input. Default: the microphone.")
]
DeviceOption = Annotated[str | None, typer.Option("--device", metavar="NAME", help="Which microphone.")]


@dataclass(frozen=True)
class Reading:
    """Each field is an option, and a field of `Clip`."""

    channel: ChannelOption = None
    start: Annotated[float | None, _time_option("--start", "Hear from here: seconds, or m:ss.")] = None
    end: Annotated[float | None, _time_option("--end", "Hear up to here.")] = None
    format: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="For audio with no header: pcm, ulaw, alaw, ..."),
    ] = None
    rate: Annotated[
        int | None, typer.Option("--rate", metavar="HZ", help="The sample rate of audio with no header.")
    ] = None

    def clip(self, file: str | Path) -> Clip:
        """The file, or standard input for -, to be read this way."""
        from voxkernel.audio.recording import Clip

        if str(file) == "-":
            return Clip(sys.stdin.buffer, name="-", **vars(self))
        return Clip(file, **vars(self))

    def stream(self, file: str | Path | None, device: str | None) -> Stream:
        """As `clip`, but with no file it is the microphone."""
        from voxkernel.audio.microphone import Microphone

        if file is not None:
            if device is not None:
                raise BadRequest("Give a file or a --device, not both.")
            return self.clip(file)
        if given := [name for name, value in vars(self).items() if value is not None]:
            raise BadRequest(f"--{given[0]} is not for the microphone. Name a file, or - for a pipe.")
        return Microphone(int(device) if device and device.isdecimal() else device)


def reads_audio(verb: Callable[..., None]) -> Callable[..., None]:
    """Show the verb's keyword `reading` as the options of `Reading`."""

    @wraps(verb)
    def with_options(**given: Any) -> None:
        reading = Reading(**{field.name: given.pop(field.name) for field in fields(Reading)})
        verb(reading=reading, **given)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(verb).parameters.values()
        for each in (inspect.signature(Reading).parameters.values() if own.name == "reading" else [own])
    ]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
