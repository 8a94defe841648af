"""What a recipe says. Each field is a key of the TOML file, and each nested dataclass a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from voxkernel.archive import ByKind
from voxkernel.cache import is_builtin
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.speech import ConditionRule
from voxkernel.training.augmentation.conditions import Channel
from voxkernel.verifiers.normalized import NormalizationSettings
from voxkernel.verifiers.protocol import VerifierSettings


@dataclass(frozen=True, kw_only=True)
class Split:
    """The shares of the corpus's speakers that are set aside, where no corpus is given for the job."""

    dev: float = 0.2  # for calibration
    cohort: float = 0.0  # for score normalisation; with 0 the cohort comes from the training speakers
    cohort_min_seconds: float = 0.0  # of speech in a cohort recording

    def __post_init__(self) -> None:
        if not (self.dev > 0 and self.cohort >= 0 and self.dev + self.cohort <= 0.8):
            raise ValueError("dev must be above 0, cohort at least 0, and their sum at most 0.8")


@dataclass(frozen=True, kw_only=True)
class Copies:
    """Simulated copies of every training recording. A changed speed makes a new speaker."""

    channel: Channel
    count: int = 1
    speed: float = 1.0
    per_speaker: int | None = None  # recordings in each copy, drawn afresh; all of them if not given

    def __post_init__(self) -> None:
        if not (1 <= self.count <= 100 and 0.5 <= self.speed <= 2):
            raise ValueError("count must be from 1 to 100, and speed from 0.5 to 2")
        if self.per_speaker is not None and self.per_speaker < 1:
            raise ValueError("per_speaker must be at least 1")


@dataclass(frozen=True, kw_only=True)
class Weights:
    """A part's weight in each kind of trial. With weight in the first alone, it never hears a call."""

    microphone: float = 0.0
    crossed: float = 0.0
    telephone: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < abs(self.microphone) + abs(self.crossed) + abs(self.telephone) < math.inf:
            raise ValueError("weights must be finite, and not all 0")


@dataclass(frozen=True, kw_only=True)
class PartRecipe:
    frontend: FrontEnd
    verifier: Annotated[VerifierSettings, ByKind("verifier")]
    normalization: NormalizationSettings | None = None
    channels: tuple[Channel, ...] = get_args(Channel)  # that it trains on
    weights: Weights = field(default_factory=lambda: Weights(microphone=1, crossed=1, telephone=1))
    ceiling: float | None = None  # its scores count up to here

    def __post_init__(self) -> None:
        if self.frontend.kind == "waveform" and is_builtin(getattr(self.verifier, "embedder", self.verifier)):
            raise ValueError("only a plug-in can take the waveform; choose mfcc, plp or fbank")


@dataclass(frozen=True, kw_only=True)
class CalibrationRecipe:
    """How many trials are made from the held-out speakers."""

    groups: int = 400  # of like speakers who share a condition
    channels: tuple[Channel, ...] = ("clean", "phone")  # of a third of the groups; the others are in "any"
    crossed_every: int = 5  # one group in so many is tested over a telephone
    speakers: int = 500
    recordings_per_speaker: int = 5  # in each group that they are in
    models: int = 10_000
    trials: int = 1_000_000

    def __post_init__(self) -> None:
        numbers = self.groups, self.speakers, self.recordings_per_speaker, self.models, self.trials
        if not self.channels or min(*numbers, self.crossed_every) < 2:
            raise ValueError("it needs a channel, and every number must be at least 2")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    parts: Mapping[str, PartRecipe]
    description: str = ""
    system: Literal["speaker", "passphrase"] = "speaker"  # the job in a model that it is for
    seed: int = 0
    min_seconds: float = 1.0  # of speech in a recording, below which it is refused
    conditions: ConditionRule = "bandwidth"
    split: Split = field(default_factory=Split)
    copies: tuple[Copies, ...] = ()
    groups: int = 0  # of training speakers who share a condition, to learn how whole groups move
    calibration: CalibrationRecipe = field(default_factory=CalibrationRecipe)

    def __post_init__(self) -> None:
        if not self.parts:
            raise ValueError("a recipe needs at least one table under [parts]")
        if min(self.seed, self.groups) < 0 or not self.min_seconds >= 0.1:
            raise ValueError("seed and groups cannot be negative, nor min_seconds below 0.1")
