"""The verbs that say who speaks when: timeline and listen."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from voxkernel.cli.audio import DeviceOption, Reading, StreamArgument, reads_audio
from voxkernel.cli.common import (
    DEFAULT_FAR,
    CostOption,
    FarOption,
    JsonOption,
    ModelOption,
    StoreOption,
    note,
    show,
)
from voxkernel.cli.deciding import AudioArgument
from voxkernel.cli.speakers import GroupOption


@reads_audio
def timeline(
    file: AudioArgument,
    group: GroupOption = None,
    speakers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many talk in a channel, if you know.")
    ] = None,
    rttm: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the turns as RTTM too.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw them: .png, .svg or .pdf.")] = None,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Who speaks when? Enrolled people get their names, and anybody else a label.

    The false-accept rate is that of naming any stranger in the whole recording.
    """
    from voxkernel import timeline

    turns = timeline(
        reading.clip(file),
        group=group,
        speakers=speakers,
        rttm=rttm,
        plot=plot,
        far=far,
        cost=cost,
        store=store,
        model=model,
    )
    show(turns, str(turns), as_json=as_json)


@reads_audio
def listen(
    file: StreamArgument = None,
    group: GroupOption = None,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    device: DeviceOption = None,
    *,
    reading: Reading,
    store: StoreOption = None,
    model: ModelOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each turn as a line of JSON.")] = False,
) -> None:
    """Print a line for each turn as it ends. Ctrl-C stops it.

    The false-accept rate is the share of strangers' turns that get a name.
    """
    from voxkernel import Service

    with Service(store, model) as service, suppress(KeyboardInterrupt):
        for turn in service.listen(
            reading.stream(file, device),
            group=group,
            far=far,
            cost=cost,
            on_open=lambda: note("Listening. Ctrl-C stops."),
        ):
            show(turn, str(turn), as_json=as_json)
