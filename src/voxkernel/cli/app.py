"""The `voxkernel` command. A verb is a plain function that imports what is heavy when it runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated

import typer

from voxkernel.cli import (
    deciding,
    enrolling,
    evaluation,
    scoring,
    serve,
    setup,
    speakers,
    training,
    turns,
    words,
)
from voxkernel.cli.common import exit_status
from voxkernel.service.caller import called_by

app = typer.Typer(add_completion=False, rich_markup_mode=None)
app.command("demo")(deciding.demo)
app.command("setup")(setup.setup)
app.command("compare")(deciding.compare)
app.command("enroll")(enrolling.enroll)
app.command("challenge")(deciding.challenge)
app.command("verify")(deciding.verify)
app.command("adapt")(enrolling.adapt)
app.command("identify")(deciding.identify)
app.command("timeline")(turns.timeline)
app.command("listen")(turns.listen)
app.add_typer(speakers.app, name="speakers")
app.add_typer(words.app, name="words")
app.command("recipes")(training.recipes)
app.command("train")(training.train)
app.command("train-network")(training.train_network)
app.command("score")(scoring.score)
app.command("eval")(evaluation.evaluate)
app.command("fuse")(evaluation.fuse)
app.command("calibrate")(scoring.calibrate)
app.command("features")(scoring.features)
app.command("serve")(serve.serve)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"voxkernel {version('voxkernel')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Tell who is speaking, and which taught word was said. Start with `voxkernel demo`.

    Exit status: 0 accepted or done, 1 rejected or locked, 2 wrong call, 3 unusable audio, 4 anything else.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        # The process is ours. Searching imported modules for garbage, as they load and again at
        # exit, would take a quarter of a `verify`.
        gc.set_threshold(200_000)
        os.environ.setdefault(
            "OPENBLAS_NUM_THREADS", "1"
        )  # or it starts threads that would only be held back
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in any script, on any terminal

    def run() -> None:
        # Not `app()`, which ends a broken pipe or an abort with status 1: that means "rejected" here.
        command = typer.main.get_command(app)
        with called_by("command"), command.make_context("voxkernel", list(given) or ["--help"]) as context:
            command.invoke(context)

    return int(exit_status(run, as_json="--json" in takewhile(lambda word: word != "--", given)))
