"""The verbs that answer a question: compare, verify and identify (exit status 0 means yes), and demo."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from voxkernel.cli.audio import Reading, reads_audio
from voxkernel.cli.common import (
    DEFAULT_FAR,
    CostOption,
    FarOption,
    JsonOption,
    ModelOption,
    Status,
    StoreOption,
    show,
)
from voxkernel.cli.speakers import amount_of_speech

AudioArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")]


@reads_audio
def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A recording.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    *,
    reading: Reading,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Is it the same speaker in two recordings? Needs no store."""
    from voxkernel import compare

    _answer(compare(reading.clip(first), reading.clip(second), far=far, cost=cost, model=model), as_json)


@reads_audio
def verify(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the speaker claims to be.")],
    file: AudioArgument,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    adapt: Annotated[
        bool, typer.Option("--adapt/--no-adapt", help="Let the profile learn from a sure acceptance.")
    ] = True,
    allow_repeats: Annotated[
        bool, typer.Option("--allow-repeats", help="For testing: accept a copy of an earlier recording.")
    ] = False,
    passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help="Accept only the pass-phrase, if the name has free speech too."),
    ] = False,
    challenge: Annotated[
        str | None, typer.Option(metavar="ID", help="The challenge that the recording answers.")
    ] = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Is this the enrolled person speaking?"""
    from voxkernel import verify

    decision = verify(
        name,
        reading.clip(file),
        far=far,
        cost=cost,
        adapt=adapt,
        allow_repeats=allow_repeats,
        passphrase=passphrase,
        challenge=challenge,
        store=store,
        model=model,
    )
    _answer(decision, as_json)


def challenge(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Somebody who has enrolled prompts.")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw words to say, in a fresh order. Give the recording to `verify --challenge ID`."""
    from voxkernel import challenge

    drawn = challenge(name, store=store)
    show(drawn, str(drawn), as_json=as_json)


@reads_audio
def identify(
    file: AudioArgument,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Candidates to list.")] = 5,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Which enrolled person is speaking, if any?

    The false-accept rate holds for the whole search, however many people are enrolled.
    """
    from voxkernel import identify

    _answer(identify(reading.clip(file), top=top, far=far, cost=cost, store=store, model=model), as_json)


def _answer(result: object, as_json: bool) -> None:
    show(result, str(result), as_json=as_json)
    raise typer.Exit(Status.DONE if result else Status.REJECTED)


def demo(model: ModelOption = None, as_json: JsonOption = False) -> None:
    """Enrol and verify the bundled example voices.

    They are synthetic. The store is thrown away afterwards, and yours is not touched.
    """
    from voxkernel.service.demo import demo

    run = demo(model)
    steps = [(f"enroll {who.name} {who.name}-[123].opus", amount_of_speech(who)) for who in run.enrolled]
    steps += [(f"verify {decision.name} {file}", str(decision)) for file, decision in run.verified]
    steps += [(f"identify {file}", str(found)) for file, found in run.identified]
    lines = [f"Three synthetic voices, from {run.examples}\nThe voice cori is never enrolled."]
    lines += [f"$ voxkernel {command}\n{indent(answer, '  ')}" for command, answer in steps]
    lines += ["Now try your own recordings: voxkernel compare A.wav B.wav"]
    show(run, "\n\n".join(lines), as_json=as_json)
