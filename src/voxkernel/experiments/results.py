"""What an evaluation finds, and how its figures are worded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields

from voxkernel.scoring.metrics import Cost, Detection

HEADINGS = {
    "eer": "EER",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
    "false_accept_rate": "false accepts",
    "false_reject_rate": "false rejects",
    "spoof_eer": "spoof EER",
    "spoof_accept_rate": "spoofs accepted",
}


@dataclass(frozen=True, kw_only=True)
class Figures:
    """One system on one set of trials. Rates are fractions; metrics are None in a group of one class."""

    eer: float | None = None  # on the ROC convex hull
    min_dcf: float | None = None
    act_dcf: float | None = None
    cllr: float | None = None
    min_cllr: float | None = None
    targets: int
    nontargets: int
    unusable: int  # trials that scored -inf: counted as rejections, and left out of Cllr
    false_accept_rate: float | None = None  # of the score file's own decisions, if it has any
    false_reject_rate: float | None = None
    spoofs: int = 0  # trials that the key calls spoofs: they are in none of the figures above
    spoof_eer: float | None = None  # of targets against spoofs, if those were scored
    spoof_accept_rate: float | None = None
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # 95%, by metric

    def text(self, metric: str) -> str:
        value = getattr(self, metric)
        return "-" if value is None else _worded(metric, value)

    def interval_text(self, metric: str) -> str:
        return "-".join(_worded(metric, end) for end in self.intervals.get(metric, ()))


def _worded(metric: str, value: float) -> str:
    if metric.endswith(("eer", "_rate")):
        return f"{value:.3%}" if 0 < value < 0.001 else f"{value:.2%}"
    return f"{value:.3f}" if value < 1000 else f"{value:.3g}"


@dataclass(frozen=True, kw_only=True)
class Evaluation(Figures):
    """A system's figures on a whole list, and for each value of the columns that were asked for."""

    system: str
    cost: Cost
    by: Mapping[str, Mapping[str, Figures]]
    detection: Detection = field(repr=False, compare=False)  # the sorted scores, for plots

    def groups(self) -> Iterator[tuple[str, Figures]]:
        for column, groups in self.by.items():
            for value, figures in groups.items():
                yield f"{column} = {value}", figures

    def summary(self) -> dict[str, object]:
        """Everything but the scores, as plain data."""
        return {
            "system": self.system,
            **{figure.name: getattr(self, figure.name) for figure in fields(Figures)},
            "cost": {**asdict(self.cost), "threshold": self.cost.threshold},
            "by": {name: {key: asdict(group) for key, group in by.items()} for name, by in self.by.items()},
        }


def shown_metrics(results: Sequence[Evaluation]) -> list[str]:
    """The columns of a table of these results: delivered rates appear only if there are decisions."""
    return [metric for metric in HEADINGS if any(getattr(result, metric) is not None for result in results)]


def describe_cost(cost: Cost) -> str:
    priors = " and ".join(f"{prior:g}" for prior in cost.priors)
    mean = " (the mean of their costs)" if len(cost.priors) > 1 else ""
    return f"Ptar {priors}{mean}, Cmiss {cost.c_miss:g}, Cfa {cost.c_fa:g}"
