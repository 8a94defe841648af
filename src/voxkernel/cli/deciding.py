"""The verbs that answer a question: compare, verify and identify. Exit status 0 means yes, 1 no."""

from pathlib import Path
from typing import Annotated

import typer

from voxkernel.cli.common import (
    DEFAULT_FAR,
    ChannelOption,
    CostOption,
    FarOption,
    JsonOption,
    ModelOption,
    Status,
    StoreOption,
    show,
)

AudioArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")]


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A recording.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    channel: ChannelOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Is it the same speaker in two recordings? Needs no store."""
    from voxkernel import Clip, compare

    _answer(compare(Clip(first, channel), Clip(second, channel), far=far, cost=cost, model=model), as_json)


def verify(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the speaker claims to be.")],
    file: AudioArgument,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    adapt: Annotated[
        bool, typer.Option("--adapt/--no-adapt", help="Let the profile learn from a sure acceptance.")
    ] = True,
    channel: ChannelOption = None,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Is this the enrolled person speaking?"""
    from voxkernel import Clip, verify

    clip = Clip(file, channel)
    _answer(verify(name, clip, far=far, cost=cost, adapt=adapt, store=store, model=model), as_json)


def identify(
    file: AudioArgument,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Candidates to list.")] = 5,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    channel: ChannelOption = None,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Which enrolled person is speaking, if any?

    The false-accept rate holds for the whole search, however many people are enrolled.
    """
    from voxkernel import Clip, identify

    _answer(identify(Clip(file, channel), top=top, far=far, cost=cost, store=store, model=model), as_json)


def _answer(result: object, as_json: bool) -> None:
    show(result, str(result), as_json=as_json)
    raise typer.Exit(Status.DONE if result else Status.REJECTED)
