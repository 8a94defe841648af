"""voxkernel setup: make a strong network the default model."""

from pathlib import Path
from typing import Annotated

import typer

from voxkernel.cli.common import JobsOption, JsonOption, show
from voxkernel.cli.lists import EncodingOption


def setup(
    corpus: Annotated[
        Path | None,
        typer.Option("--corpus", metavar="CORPUS", help="Fit to these speakers, not to speechocean762."),
    ] = None,
    onnx: Annotated[
        str | None, typer.Option(metavar="FILE|hf:REPO", help="Take this network, not WeSpeaker's ResNet34.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="wespeaker|3d-speaker", help="That network's front end.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the embedded model.")] = False,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a large pretrained network the default model.

    It downloads a network (27 MB) and a corpus (521 MB), both under CC BY 4.0, and fits the thresholds in a
    few minutes. If it is interrupted, run it again. It keeps only the model.
    """
    from voxkernel.training.setup.run import setup

    result = setup(corpus=corpus, onnx=onnx, preset=preset, undo=undo, encoding=encoding, jobs=jobs)
    show(result, str(result), as_json=as_json)
