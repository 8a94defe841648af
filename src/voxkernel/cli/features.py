"""The verb `features`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from voxkernel.cli.common import (
    ChannelOption,
    JobsOption,
    JsonOption,
    ModelOption,
    SchedulerOption,
    expect_compiling,
    note,
    show,
)


def features(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Audio files, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A Kaldi .ark or an .npz.")],
    kind: Annotated[
        Literal["plp", "mfcc", "frames", "vector"],
        typer.Option(help="Kaldi's default PLP or MFCC; or the model's speech frames, or its vector."),
    ],
    model: ModelOption = None,
    channel: ChannelOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    skip_unusable: Annotated[
        bool, typer.Option("--skip-unusable", help="List unusable files and go on without them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Export features or speaker vectors for other tools."""
    from voxkernel.experiments.features import export_features

    expect_compiling()
    shapes, skipped = export_features(
        files,
        output,
        kind=kind,
        model=model,
        channel=channel,
        jobs=jobs,
        scheduler=scheduler,
        skip_unusable=skip_unusable,
    )
    for reason in skipped:
        note(f"Skipped {reason}")
    count = f"{len(shapes):,} recording{'s' * (len(shapes) != 1)}"
    result = {"output": output, "kind": kind, "shapes": shapes, "skipped": skipped}
    show(result, f"Wrote the {kind} of {count} to {output}", as_json=as_json)
