"""The verbs that run over many files: score, calibrate and features."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from voxkernel.cli.common import (
    DEFAULT_FAR,
    ChannelOption,
    CostOption,
    FarOption,
    JobsOption,
    JsonOption,
    ModelOption,
    SchedulerOption,
    note,
    show,
)
from voxkernel.cli.lists import EncodingOption
from voxkernel.errors import BadRequest

EnrollOption = Annotated[
    Path | None, typer.Option(metavar="LIST", help="Each model's files. A VoxCeleb trial list needs none.")
]
TrialsOption = Annotated[Path, typer.Option(metavar="LIST", help="Trials in Kaldi, VoxCeleb or NIST form.")]
TestsOption = Annotated[
    Path | None, typer.Option(metavar="CORPUS", help="The corpus whose utterance ids the lists use.")
]
RootOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where relative paths start. Default: beside the list.")
]
VectorsOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Embeddings (.ark, .scp or .npz) in place of the audio. Repeatable."),
]


def score(
    trials: TrialsOption,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="SCORES", help="The file to write.")],
    enroll: EnrollOption = None,
    model: ModelOption = None,
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help="Each model's files are takes of a spoken password.")
    ] = False,
    adapt: Annotated[
        str,
        typer.Option(
            metavar="none|unsupervised|supervised", help="Let models learn from their trials, in order."
        ),
    ] = "none",
    vectors: VectorsOption = None,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="Add accept or reject to each line.")
    ] = False,
    far: FarOption = DEFAULT_FAR,
    cost: CostOption = None,
    tests: TestsOption = None,
    root: RootOption = None,
    channel: ChannelOption = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a trial list: `model test score` on each line. Unusable audio scores -inf."""
    from voxkernel.experiments.trials import score
    from voxkernel.outputs import check_writable

    if vectors and output.suffix.lower() == ".ark":  # an .scp may point to it
        raise BadRequest(f"{output}: scores are text, and would replace an archive. Choose another name.")
    check_writable(output, inputs=[trials, enroll, tests, model, *(vectors or ())])
    scored = score(
        enroll,
        trials,
        model=model,
        passphrase=passphrase,
        adapt=adapt,
        vectors=vectors,
        decisions=decisions,
        far=far,
        cost=cost,
        channel=channel,
        encoding=encoding,
        jobs=jobs,
        scheduler=scheduler,
        tests=tests,
        root=root,
    )
    scored.save(output)
    text = f"Wrote {len(scored.scores):,} scores to {output}."
    if scored.unusable:
        text += f" Unusable files: {len(scored.unusable)}."
    if not scored.calibrated:
        text += " They are plain cosines: `train --vectors` makes a model that gives likelihood ratios."
    summary = {"trials": len(scored.scores), "unusable": scored.unusable, "calibrated": scored.calibrated}
    show({"scores": output, **summary}, text, as_json=as_json)


def calibrate(
    trials: Annotated[Path | None, typer.Option(metavar="LIST", help="Labelled trials.")] = None,
    enroll: EnrollOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Write the calibrated model here.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(metavar="PATH|URL", help="Calibrate this store's model, in the store.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Undo the store's calibration instead.")] = False,
    model: ModelOption = None,
    vectors: VectorsOption = None,
    far: FarOption = DEFAULT_FAR,
    tests: TestsOption = None,
    root: RootOption = None,
    channel: ChannelOption = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit the thresholds to your own labelled trials. Existing voiceprints stay valid."""
    from voxkernel.experiments.recalibration import calibrate, reset_calibration
    from voxkernel.outputs import check_writable

    if not output and not (store := store or os.environ.get("VOXKERNEL_STORE")):
        raise BadRequest("Say where the calibration goes: -o MODEL for a file, or --store.")
    if reset and store and not trials and not output:
        reset_calibration(store, model=model)
        show({"reset": True}, "The store has the model's own calibration again.", as_json=as_json)
        return
    if reset or not trials:
        raise BadRequest("Give either --trials, or --reset with a store.")
    if output:
        check_writable(output, inputs=[trials, enroll, tests, *(vectors or ())], may_replace="model")
    result = calibrate(
        enroll,
        trials,
        model=model,
        store=store,
        vectors=vectors,
        far=far,
        tests=tests,
        root=root,
        channel=channel,
        encoding=encoding,
        jobs=jobs,
    )
    if output:
        result.model.save(output)
    summary = {"model": output, "far": far, "conditions": result.conditions, "unusable": result.unusable}
    where = " and ".join(
        place for place, given in [(str(output), output), ("the store; --reset undoes that", store)] if given
    )
    show(summary, f"{result}\nSaved in {where}.", as_json=as_json)


def features(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Audio files, folders, or corpora as for `train`.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A Kaldi .ark or an .npz.")],
    kind: Annotated[
        Literal["plp", "mfcc", "frames", "vector"],
        typer.Option(help="Kaldi's default PLP or MFCC; or the model's speech frames, or its vector."),
    ],
    model: ModelOption = None,
    channel: ChannelOption = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    skip_unusable: Annotated[
        bool, typer.Option("--skip-unusable", help="List unusable files and go on without them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Export features or speaker vectors for other tools."""
    from voxkernel.experiments.features import export_features

    shapes, skipped = export_features(
        files,
        output,
        kind=kind,
        model=model,
        channel=channel,
        encoding=encoding,
        jobs=jobs,
        scheduler=scheduler,
        skip_unusable=skip_unusable,
    )
    for reason in skipped:
        note(f"Skipped {reason}")
    count = f"{len(shapes):,} recording{'s' * (len(shapes) != 1)}"
    result = {"output": output, "kind": kind, "shapes": shapes, "skipped": skipped}
    show(result, f"Wrote the {kind} of {count} to {output}", as_json=as_json)
