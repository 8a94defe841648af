"""The verbs that answer a question: compare, verify and identify (exit status 0 means yes), and demo."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.audio import DeviceOption, Reading, reads_audio
from voxkernel.cli.common import (
    DEFAULT_FAR,
    CostOption,
    FarOption,
    JsonOption,
    ModelOption,
    Status,
    StoreOption,
    note,
    show,
)
from voxkernel.cli.speakers import GroupOption, amount_of_speech
from voxkernel.errors import BadRequest

if TYPE_CHECKING:
    from voxkernel.audio.streams import Stream
    from voxkernel.service.sessions import Session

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
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="A recording. With --live also - for a pipe, or none for the microphone."
        ),
    ] = None,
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
    live: Annotated[bool, typer.Option("--live", help="Decide as soon as enough has been said.")] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="With --live: go on, and end with status 1 if the talker changes.")
    ] = False,
    device: DeviceOption = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Is this the enrolled person speaking?"""
    from voxkernel import Service
    from voxkernel.service.verbs import VerifyOptions

    options = VerifyOptions(
        far=far,
        cost=cost,
        adapt=adapt,
        allow_repeats=allow_repeats,
        passphrase=passphrase,
        challenge=challenge,
    )
    with Service(store, model) as service:
        if live:
            stream = reading.stream(file, device)
            with service.session(name, watch=watch, **options) as session:
                _follow(session, stream, as_json)
        elif watch or device is not None:
            raise BadRequest("--watch and --device go with --live.")
        elif file is None:
            raise BadRequest("Name a recording, or give --live to use the microphone.")
        else:
            _answer(service.verify(name, reading.clip(file), **options), as_json)


def _follow(session: Session, stream: Stream, as_json: bool) -> None:
    """The decision is printed when it falls. A change of talker adds a second answer."""
    from voxkernel.audio.decode import WIDE_RATE
    from voxkernel.audio.streams import follow

    for state in session.follow(follow(stream, WIDE_RATE, lambda: note("Listening. Please speak."))):
        if state.event == "need_more_speech":
            note(str(state))
        else:
            show(state if state.decision is None else state.decision, str(state), as_json=as_json)
    raise typer.Exit(Status.DONE if session.state else Status.REJECTED)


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
    group: GroupOption = None,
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

    _answer(
        identify(reading.clip(file), top=top, group=group, far=far, cost=cost, store=store, model=model),
        as_json,
    )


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
