"""The verbs `eval` and `fuse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxkernel.cli.common import JsonOption, note, show
from voxkernel.cli.lists import EncodingOption
from voxkernel.errors import BadRequest

if TYPE_CHECKING:
    from voxkernel.experiments.results import Evaluation

_CostOption = Annotated[
    str,
    typer.Option(
        "--cost",
        metavar="COST",
        help="sre08, sre10, sre16, sre21, voxceleb or voxsrc; or your own, as PTAR or PTAR,CMISS,CFA.",
    ),
]
_ScoreColumnOption = Annotated[
    str | None,
    typer.Option(metavar="N|HEADING", help="Which column is the score, where several could be. From 1."),
]


def evaluate(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="SCORES... TRIALS", help="Score files, then the key; or one score,label file."
        ),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="COLUMN", help="Also give results for each value of this column."),
    ] = None,
    enroll: Annotated[
        Path | None,
        typer.Option(metavar="LIST", help="More columns, by model. Default: enroll.csv beside the key."),
    ] = None,
    cost: _CostOption = "voxceleb",
    intervals: Annotated[bool, typer.Option(help="Give 95% intervals by resampling speakers.")] = True,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with tables and plots.")
    ] = None,
    score_column: _ScoreColumnOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure scores against a key: EER, costs and Cllr."""
    from voxkernel.experiments.evaluation import evaluate_systems

    scores, trials = (files, None) if len(files) == 1 else (files[:-1], files[-1])
    results = evaluate_systems(
        scores,
        trials,
        cost=cost,
        by=by or (),
        enroll=enroll,
        intervals=intervals,
        report=report,
        score_column=score_column,
        encoding=encoding,
    )
    summaries = [result.summary() for result in results]
    show(summaries if len(results) > 1 else summaries[0], _describe(results), as_json=as_json)
    if report is not None:
        note(f"Wrote {report}")


def fuse(
    trials: Annotated[Path, typer.Argument(metavar="TRIALS", help="The trial list; with labels, to fit.")],
    scores: Annotated[list[Path], typer.Argument(metavar="SCORES...", help="A score file for each system.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="SCORES", help="The file to write.")],
    weights: Annotated[
        str | None, typer.Option(metavar="W,W,...", help="Fixed weights, such as 0.9,0.1. Default: fit them.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the fusion for --load.")] = None,
    load: Annotated[Path | None, typer.Option(metavar="FILE", help="Apply a saved fusion.")] = None,
    cost: _CostOption = "voxceleb",
    score_column: _ScoreColumnOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Combine systems' scores, by fixed or fitted weights."""
    from voxkernel.experiments import fusion

    try:
        fixed = None if weights is None else [float(part) for part in weights.replace(",", " ").split()]
    except ValueError:
        raise BadRequest(f"{weights!r} is not a list of weights. Write them as in 0.9,0.1.") from None
    used = fusion.fuse(
        trials,
        scores,
        output,
        weights=fixed,
        load=load,
        save=save,
        cost=cost,
        score_column=score_column,
        encoding=encoding,
    )
    terms = [f"{weight:+.4g} * {path}" for weight, path in zip(used.weights, scores, strict=True)]
    show(used, f"Wrote {output} = {' '.join(terms)} {used.bias:+.4g}", as_json=as_json)


def _describe(results: list[Evaluation]) -> str:
    from voxkernel.experiments.results import HEADINGS, describe_cost, shown_metrics

    metrics = shown_metrics(results)
    rows = [["system", *(HEADINGS[metric] for metric in metrics), "targets", "non-targets"]]
    for result in results:
        for name, figures in [(result.system, result), *((f"  {n}", group) for n, group in result.groups())]:
            rows.append(
                [name, *map(figures.text, metrics), f"{figures.targets:,}", f"{figures.nontargets:,}"]
            )
            if figures.intervals:
                rows.append(["    95% interval", *map(figures.interval_text, metrics), "", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=False)]).rstrip()
        for row in rows
    ]
    lines.append(f"Cost: {describe_cost(results[0].cost)}.")
    if spoofs := results[0].spoofs:
        scored = any(result.spoof_eer is not None for result in results)
        lines.append(
            f"Spoof trials: {spoofs:,}, {'measured apart' if scored else 'not scored and left out'}."
        )
    lines += [
        f"{result.system}: {result.unusable:,} unusable (-inf), counted as rejections and not in Cllr."
        for result in results
        if result.unusable
    ]
    return "\n".join(lines)
