"""The verbs that teach a profile: enroll and adapt."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.audio import Reading, reads_audio
from voxkernel.cli.common import (
    DEFAULT_FAR,
    FarOption,
    JsonOption,
    ModelOption,
    Status,
    StoreOption,
    note,
    show,
)
from voxkernel.cli.deciding import AudioArgument
from voxkernel.cli.lists import EncodingOption
from voxkernel.cli.speakers import amount_of_speech
from voxkernel.errors import BadRequest, NameTaken, UnknownName

if TYPE_CHECKING:
    from voxkernel.audio.recording import Clip
    from voxkernel.service.enrolment import Enrolled


@reads_audio
def enroll(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A name or an ID, in any script.")
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Recordings of that person alone.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="Enrol many: a folder of NAME/*.ext, or a table of path and speaker.",
        ),
    ] = None,
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help="The files are three or more takes of a spoken password.")
    ] = False,
    prompts: Annotated[
        Path | None,
        typer.Option(
            metavar="SOURCE", help="Takes of the words for challenges: a folder of WORD/*.ext, or a table."
        ),
    ] = None,
    append: Annotated[bool, typer.Option("--append", help="Add them to an enrolled name.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Erase the name's old voiceprint.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Skip the checks for a repeated recording and a second voice.")
    ] = False,
    groups: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="GROUP", help="A group to join. It may be repeated."),
    ] = None,
    far: FarOption = DEFAULT_FAR,
    encoding: EncodingOption = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a person's voice from recordings, or with --from many people's."""
    from voxkernel import Service
    from voxkernel.service.batch import read_people
    from voxkernel.service.examples import as_pairs

    if source and (name is not None or prompts or reading != Reading(channel=reading.channel)):
        raise BadRequest(
            "--from names the people and their recordings. Leave out NAME, FILE and their options."
        )
    with Service(store, model) as service:
        enroll = partial(
            service.enroll,
            passphrase=passphrase,
            group=groups or (),
            far=far,
            append=append,
            replace=replace,
            force=force,
        )
        if source:
            return _enroll_many(
                enroll, read_people(source, channel=reading.channel, encoding=encoding), as_json
            )
        if name is None or not (files or prompts):
            raise BadRequest(
                "Give a NAME and its recordings or --prompts; or a table or folder of people with --from."
            )
        clips = [reading.clip(file) for file in files] if files else None
        speaker = enroll(
            name, clips, prompts=as_pairs(prompts, reading.channel, encoding) if prompts else None
        )
    text = f"{'Updated' if append else 'Enrolled'} {speaker.name}: {amount_of_speech(speaker)}."
    if speaker.unfinished:
        text += f"\nAdd {speaker.more_speech_seconds:.0f} s more with --append, for fewer false rejects."
    for warning in speaker.warnings:
        note(f"Warning: {warning}")
    return show(speaker, text, as_json=as_json)


def _enroll_many(
    enroll: Callable[[str, list[Clip]], Enrolled], people: dict[str, list[Clip]], as_json: bool
) -> None:
    from voxkernel.service.batch import Enrolments, Refused, enroll_each

    results = []
    for count, result in enumerate(enroll_each(enroll, people), 1):
        outcome = f"Refused. {result.message}" if isinstance(result, Refused) else amount_of_speech(result)
        note(f"{count}/{len(people)} {result.name}: {outcome}")
        results.append(result)
    done = Enrolments.of(results)
    text = f"Enrolled {len(done.enrolled)} of {len(people)}."
    if short := sum(each.unfinished for each in done.enrolled):
        text += f"\n{short} of them should add more speech: see `voxkernel speakers list`."
    if not done:
        text += f"\nRefused: {', '.join(each.name for each in done.refused)}."
    show(done, text, as_json=as_json)
    if errors := {each.error for each in done.refused}:
        raise typer.Exit(
            Status.WRONG_CALL if errors <= {NameTaken.code, UnknownName.code} else Status.UNUSABLE_AUDIO
        )


@reads_audio
def adapt(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose identity you have proved another way.")],
    file: AudioArgument,
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help="It is the pass-phrase, if the name has free speech too.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Learn it even if it sounds plainly like someone else.")
    ] = False,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Update a profile from a recording that you vouch for, and end its lock."""
    from voxkernel import adapt

    person = adapt(name, reading.clip(file), passphrase=passphrase, force=force, store=store, model=model)
    text = f"Adapted {person.name}, now at version {person.version}. The recording scored {person.score:.2f}."
    show(person, text, as_json=as_json)
