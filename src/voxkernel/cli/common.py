"""What every verb shares: its options, the way it prints, and its exit status."""

import dataclasses
import json
import math
import os
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from enum import Enum, IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from voxkernel.errors import BadRequest, Locked, UnusableAudio, VoxkernelError

DEFAULT_FAR = 0.01
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Status(IntEnum):
    DONE = 0  # or accepted
    REJECTED = 1  # or locked
    WRONG_CALL = 2
    UNUSABLE_AUDIO = 3
    FAILED = 4


def _parse_channel(text: str) -> int:
    number = {"A": "1", "B": "2"}.get(text.upper(), text)
    if not number.isdecimal() or int(number) < 1:
        raise typer.BadParameter(f"{text!r} is not a channel. Give a number from 1, or A or B.")
    return int(number)


def _parse_far(text: str | float) -> float:
    with suppress(ValueError):
        number = str(text).strip().replace(",", ".")
        if 0 < (far := float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)) < 1:
            return far
    raise typer.BadParameter(f"{text} is not a rate. Give a fraction between 0 and 1: 0.01 is 1%.")


ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model",
        envvar="VOXKERNEL_MODEL",
        metavar="PATH",
        help="Model file. Default: the one that `setup` made, or else the embedded one.",
    ),
]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        envvar="VOXKERNEL_STORE",
        metavar="PATH|URL",
        help="SQLite file or PostgreSQL URL. Default: a file in your data folder.",
    ),
]
ChannelOption = Annotated[
    int | None,
    typer.Option(
        "--channel", parser=_parse_channel, metavar="N", help="The channel to hear: from 1, or A or B."
    ),
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", min=1, metavar="N", help="Cores to use. Default: all of them.")
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
FarOption = Annotated[
    float,
    typer.Option(
        "--far", parser=_parse_far, metavar="RATE", help="False-accept rate to decide at: 0.01 is 1%."
    ),
]
CostOption = Annotated[
    str | None,
    typer.Option("--cost", metavar="PRESET", help="Decide by a cost preset, such as sre10, not by --far."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value on standard output.")]


def show(result: object, text: str, *, as_json: bool) -> None:
    """Print a verb's result on standard output: as JSON, or as the text that says the same."""
    print(to_json(result) if as_json else _printable(text), flush=True)


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(_printable(text), file=sys.stderr, flush=True)


def to_json(result: object) -> str:
    """One line of strict JSON from dataclasses, containers and arrays. NaN and infinity become null."""
    return json.dumps(_plain(result), allow_nan=False)


def exit_status(run: Callable[[], object], *, as_json: bool) -> int:
    """Run a verb and report its failure. Only a decision or a lock gives 1; only success gives 0."""
    try:
        run()
        sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except BaseException as error:
        status, code, message = _describe(error)
        with suppress(OSError):
            note(f"Error: {message}")
        try:
            if as_json:
                print(to_json({"error": code, "message": message}))
            sys.stdout.flush()
        except OSError:  # Python would try this flush again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status
    return Status.DONE


def _describe(error: BaseException) -> tuple[Status, str, str]:
    match error:
        case Locked():
            return Status.REJECTED, error.code, str(error)
        case BadRequest():
            return Status.WRONG_CALL, error.code, str(error)
        case UnusableAudio():
            return Status.UNUSABLE_AUDIO, error.code, str(error)
        case VoxkernelError():
            return Status.FAILED, error.code, str(error)
        case typer.TyperException():
            context = getattr(error, "ctx", None)
            hint = f"\nSee `{context.command_path} --help`." if context else ""
            return Status.WRONG_CALL, BadRequest.code, error.format_message() + hint
        case KeyboardInterrupt() | typer.Abort():
            return Status.FAILED, "interrupted", "Interrupted."
        case OSError():
            return Status.FAILED, VoxkernelError.code, str(error)
        case _:
            message = f"Unexpected {type(error).__name__}: {error}. The Python call shows the traceback."
            return Status.FAILED, VoxkernelError.code, message


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def _plain(value: Any) -> object:
    match value:
        case Enum():
            return value.value
        case float():
            return float(value) if math.isfinite(value) else None
        case datetime():
            return value.isoformat(timespec="seconds")
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        case _ if hasattr(value, "tolist"):  # numpy's arrays and scalars, without importing it
            return _plain(value.tolist())
        case _:
            return value
