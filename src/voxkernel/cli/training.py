"""The verbs that make models: `recipes` and `train`."""

from pathlib import Path
from typing import Annotated

import typer

from voxkernel.cli.common import JobsOption, JsonOption, SchedulerOption, show
from voxkernel.cli.lists import EncodingOption
from voxkernel.cli.scoring import VectorsOption


def recipes(
    name: Annotated[str | None, typer.Argument(help="A recipe to print as editable TOML.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the built-in recipes, or print one."""
    import tomllib

    from voxkernel.training.recipes import recipe_names, recipe_text

    if name is not None:
        text = recipe_text(name)
        show(tomllib.loads(text), text.rstrip(), as_json=as_json)
        return
    lines = [f"{one:22}{tomllib.loads(recipe_text(one))['description']}" for one in recipe_names()]
    show(recipe_names(), "\n".join(lines), as_json=as_json)


def train(
    recipe: Annotated[str, typer.Argument(help="A name from `voxkernel recipes`, or a TOML file.")],
    corpus: Annotated[Path, typer.Argument(help="A table, a folder of speakers or a Kaldi data directory.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    cohort: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Other speakers, for score normalisation.")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Other speakers, for calibration.")
    ] = None,
    domain: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Unlabelled audio, or vectors, to adapt PLDA to.")
    ] = None,
    vectors: VectorsOption = None,
    base: Annotated[
        Path | None,
        typer.Option("--model", metavar="BASE", help="Add to this model: its other systems are kept."),
    ] = None,
    onnx: Annotated[
        str | None, typer.Option(metavar="FILE|hf:REPO", help="The neural recipe's network.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="wespeaker|3d-speaker", help="The network's front end.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's seed.")] = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train and calibrate a model. Without --cohort and --dev, the corpus is split by speaker."""
    from voxkernel.outputs import check_writable
    from voxkernel.training.train import train

    check_writable(output, inputs=[corpus, cohort, dev, domain, *(vectors or ())], may_replace="model")
    model = train(
        recipe,
        corpus,
        cohort=cohort,
        dev=dev,
        domain=domain,
        vectors=vectors,
        model=base,
        onnx=onnx,
        preset=preset,
        seed=seed,
        encoding=encoding,
        jobs=jobs,
        scheduler=scheduler,
    )
    model.save(output)
    about, smallest_far = model.about, max(system.smallest_far for system in model.systems.values())
    lines = [f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB): {model.name}."]
    if "speaker" in model.systems:
        trained, calibrated = (about[role]["speakers"] for role in ("background", "dev"))
        lines.append(f"Free speech: trained on {trained} speakers and calibrated on {calibrated} others.")
    if "passphrase" in model.systems:
        lines.append(
            f"Pass-phrases: trained and cross-calibrated on {about['passphrase']['speakers']} speakers."
        )
    text = "\n".join([*lines, f"It supports false-accept rates down to {smallest_far:g}."])
    result = {"model": output, "recipe": model.name, "digest": model.digest, "smallest_far": smallest_far}
    show(result | dict(about), text, as_json=as_json)


def train_network(
    corpus: Annotated[Path, typer.Argument(help="A table, a folder of speakers or a Kaldi data directory.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.onnx", help="The network to write.")
    ],
    noise: Annotated[
        Path | None, typer.Option(metavar="CORPUS", help="Real noises to put behind the speech.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Batches to learn from.")] = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a speaker network for `train --onnx`, on a GPU if there is one. Run it again to resume."""
    import logging

    from voxkernel.training.network.run import train_network

    logging.basicConfig(format="%(message)s")
    logging.getLogger("voxkernel.training").setLevel(logging.INFO)
    train_network(corpus, output, noise=noise or (), steps=steps, encoding=encoding, jobs=jobs)
    show({"network": output}, f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).", as_json=as_json)
