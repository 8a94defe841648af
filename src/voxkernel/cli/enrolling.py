"""The verbs that teach a profile: enroll and adapt."""

from pathlib import Path
from typing import Annotated

import typer

from voxkernel.cli.audio import Reading, reads_audio
from voxkernel.cli.common import (
    DEFAULT_FAR,
    FarOption,
    JsonOption,
    ModelOption,
    StoreOption,
    note,
    show,
)
from voxkernel.cli.deciding import AudioArgument
from voxkernel.cli.speakers import amount_of_speech


@reads_audio
def enroll(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name or an ID, in any script.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Recordings of that person alone.")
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
    far: FarOption = DEFAULT_FAR,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a person's voice from recordings."""
    from voxkernel import enroll
    from voxkernel.service.examples import as_pairs

    clips = [reading.clip(file) for file in files] if files else None
    speaker = enroll(
        name,
        clips,
        passphrase=passphrase,
        prompts=as_pairs(prompts, reading.channel) if prompts else None,
        far=far,
        append=append,
        replace=replace,
        force=force,
        store=store,
        model=model,
    )
    text = f"{'Updated' if append else 'Enrolled'} {speaker.name}: {amount_of_speech(speaker)}."
    if speaker.more_speech_seconds >= 1:
        text += f"\nAdd {speaker.more_speech_seconds:.0f} s more with --append, for fewer false rejects."
    for warning in speaker.warnings:
        note(f"Warning: {warning}")
    show(speaker, text, as_json=as_json)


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
