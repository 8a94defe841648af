"""One self-contained HTML page of results: no scripts, and nothing fetched."""

import base64
import io
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from voxkernel.corpus.tables import ListPath
from voxkernel.experiments.plots import calibration_plot, det_plot, score_plot
from voxkernel.experiments.results import HEADINGS, Evaluation, describe_cost, shown_metrics
from voxkernel.outputs import atomic_path


def write_report(path: ListPath, results: Sequence[Evaluation], *, title: str) -> None:
    """Write the tables and plots of systems that were measured on the same trials at the same cost."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    metrics = shown_metrics(results)
    with atomic_path(path) as scratch:
        page = template.render(
            title=title,
            results=results,
            headings={metric: HEADINGS[metric] for metric in metrics},
            cost=describe_cost(results[0].cost),
            det=_image(det_plot(results)),
            plots=[
                (result, _image(score_plot(result)), _image(calibration_plot(result))) for result in results
            ],
        )
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _image(figure: Figure) -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
