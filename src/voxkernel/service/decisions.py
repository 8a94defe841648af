"""What verify, identify and compare answer; and `compare` itself, which needs no store."""

from dataclasses import dataclass, replace
from datetime import datetime

from voxkernel.audio.decode import as_pair
from voxkernel.audio.recording import Audio
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.scoring.metrics import Cost, as_cost
from voxkernel.system.model import ModelSource, load_model
from voxkernel.system.system import DEFAULT_FAR, Decisions
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.protocol import ONE_PAIR

REASONS = {
    "other_voice": "The recording is not close enough to the voice.",
    "replay": "This is a copy of a recording that was enrolled or accepted before. Record anew.",
    "wrong_words": "These are not the words that the challenge asked for, in that order.",
    "enrol_again": "This voiceprint's old model cannot vouch for such a match. Enrol the person again.",
}


@dataclass(frozen=True, kw_only=True)
class Decision:
    """True only if accepted."""

    accepted: bool
    reason: str | None  # of a rejection: a key of REASONS
    score: float  # a natural-log likelihood ratio: same speaker against different speakers
    threshold: float
    far: float  # the share of strangers that the threshold lets in
    expected_frr: float  # the share of the owner's attempts that it turns away
    condition: str
    speech_seconds: float
    name: str | None  # None from `compare`
    model: str
    adapted: bool = False  # whether the profile learnt from this recording
    locked_until: datetime | None = None  # if this rejection has locked the name

    @classmethod
    def of(
        cls, rows: Decisions, row: int, observation: Observation, *, name: str | None, model: str
    ) -> Decision:
        return cls(
            accepted=bool(rows.accepted[row]),
            reason=str(rows.reasons[row]) or None,
            score=float(rows.scores[row]),
            threshold=float(rows.thresholds[row]),
            far=float(rows.far[row]),
            expected_frr=float(rows.expected_frr[row]),
            condition=str(rows.conditions[row]),
            speech_seconds=round(observation.quality.seconds, 2),
            name=name,
            model=model,
        )

    def refused(self, reason: str) -> Decision:
        return replace(self, accepted=False, reason=reason)

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        if self.name is None:
            verdict = "Same speaker" if self else "Not shown to be the same speaker"
        else:
            verdict = f"{'Accepted' if self else 'Rejected'} as {self.name}"
        until = self.locked_until and f"{self.locked_until.astimezone():%Y-%m-%d %H:%M:%S}"
        return (
            f"{verdict}: score {self.score:.2f}, threshold {self.threshold:.2f}.\n"
            f"That threshold means {percent(self.far)} false accepts and about {percent(self.expected_frr)} "
            f"false rejects ({self.condition}, {self.speech_seconds:.1f} s of speech)."
            + f"\n{REASONS[self.reason or 'other_voice']}" * (self.reason not in (None, "other_voice"))
            + "\nThe profile has adapted to this recording." * self.adapted
            + f"\nAfter so many rejections in a row, the name is now locked until {until}." * bool(until)
        )


@dataclass(frozen=True, kw_only=True)
class Identification:
    """True only if somebody was found."""

    accepted: bool
    name: str | None  # None is "nobody"
    far: float  # the share of strangers that the whole search takes for somebody
    searched: int
    candidates: tuple[Decision, ...]  # best first; only the first can be the answer

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        verdict = f"Identified as {self.name}" if self else "Nobody"
        lines = [f"{verdict}, among {self.searched} enrolled, at {percent(self.far)} false accepts a search."]
        if self.candidates:
            lines.append("  score  threshold  name")
        lines += [f"{each.score:7.2f}  {each.threshold:9.2f}  {each.name}" for each in self.candidates]
        return "\n".join(lines)


def chosen_cost(cost: Cost | str | None) -> Cost | None:
    return None if cost is None else as_cost(cost)


def percent(rate: float) -> str:
    return f"{float(f'{100 * rate:.2g}'):g}%"


@one_blas_thread
def compare(
    first: Audio,
    second: Audio,
    *,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    model: ModelSource = None,
) -> Decision:
    """Is it the same speaker in both? The score is that of enrolling `first` and verifying `second`."""
    cost, model = chosen_cost(cost), load_model(model)
    system = model.system()
    with as_pair(first, second) as pair:
        enrolled, observation = map(system.extractor.observe_one_talker, pair)
    voiceprints = [system.enroll([enrolled])]
    rows = system.judge(system.measure(voiceprints, [observation], ONE_PAIR), far=far, cost=cost)
    return Decision.of(rows, 0, observation, name=None, model=model.name)
