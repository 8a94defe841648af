"""voxkernel adapt"""

from typing import Annotated

import typer

from voxkernel.cli.common import ChannelOption, JsonOption, ModelOption, StoreOption, show
from voxkernel.cli.deciding import AudioArgument


def adapt(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose identity you have proved another way.")],
    file: AudioArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Learn it even if it sounds plainly like someone else.")
    ] = False,
    channel: ChannelOption = None,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Update a profile from a recording that you vouch for, and end its lock."""
    from voxkernel import Clip, adapt

    person = adapt(name, Clip(file, channel), force=force, store=store, model=model)
    text = f"Adapted {person.name}, now at version {person.version}. The recording scored {person.score:.2f}."
    show(person, text, as_json=as_json)
