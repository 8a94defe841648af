"""Moving a voice to a better model, from the recordings that it learns from anyway. All of it is pure.

Nothing comes here that adaptation would not learn. But the new voiceprint replaces the old one, where
adaptation only adds to it. So it takes several logins, which the better model must find to be one person.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from voxkernel.audio.recording import Audio
from voxkernel.errors import UnusableAudio
from voxkernel.frontend.speech import Quality
from voxkernel.scoring.trials import CROSSED
from voxkernel.system.policy import FREE_SPEECH
from voxkernel.system.system import DEFAULT_FAR, System, typical_trial
from voxkernel.system.voice import LEAST_CALIBRATED_FAR, Upgrade, Voice
from voxkernel.verifiers.fused import Observation
from voxkernel.verifiers.protocol import ONE_PAIR

FEWEST_LOGINS = 3  # however long they are
_AGREEING_FAR = 0.01
_TYPICAL_SNR_DB = 30


def is_better(new: System, old: System) -> bool:
    """Whether `new` can decide all that `old` can, and by their calibrations turns fewer owners away."""
    if new.outdated or old.outdated:
        return not new.outdated
    if old.policy.fewest_files > 1:  # takes of a phrase do not add up to an amount of speech
        return False
    for condition, (ours, theirs) in enumerate(zip(new.calibrations, old.calibrations, strict=True)):
        if theirs and not ours:
            return False
        # A corpus gives few crossed trials, so even a far better model may not vouch for low rates there.
        needed = DEFAULT_FAR if condition == CROSSED else LEAST_CALIBRATED_FAR
        if theirs and ours and ours.smallest_far > max(theirs.smallest_far, needed):
            return False
    qualities = (Quality(FREE_SPEECH.advised_seconds, narrow, _TYPICAL_SNR_DB) for narrow in (False, True))
    trials = [typical_trial(each, replace(each, seconds=5)) for each in qualities]
    trials = [each for each in trials if old.calibrations[each.conditions[0]]]
    far = max(old.smallest_far, DEFAULT_FAR)
    return (
        bool(trials)
        and fmean(
            new.judge(each, far=far).expected_frr[0] - old.judge(each, far=far).expected_frr[0]
            for each in trials
        )
        < 0
    )


@dataclass(frozen=True, eq=False)
class Successor:
    """The better model's system. What a voice has gathered for any other is dropped."""

    system: System
    name: str
    digest: str
    urgent: bool = False  # the old model is unsafe, so any enrolment will do

    def observe(self, audio: Audio) -> list[Observation]:
        """One observation, or none if this system cannot use audio that the old one could."""
        try:
            return [self.system.observe(audio)]
        except UnusableAudio:
            return []

    def with_vouched(self, voice: Voice, observations: Sequence[Observation]) -> Voice:
        """The caller's word outranks the gate: logins that are unlike these go."""
        vouched = (*voice.waiting.get(self.digest, ()), *observations)
        logins = [each for each in voice.logins.get(self.digest, ()) if self._agrees(vouched, each)]
        return self._holding(voice, vouched, logins)

    def with_login(self, voice: Voice, observation: Observation) -> Voice:
        """For a recording that passed the gate. If it is unlike the earlier logins, they start again."""
        vouched, logins = voice.waiting.get(self.digest, ()), voice.logins.get(self.digest, ())
        if vouched and not self._agrees(vouched, observation):
            return voice
        if logins and not self._agrees(logins, observation):
            logins = ()
        return self._holding(
            voice, vouched, (*logins, self.system.policy.bounded(observation, voice.enrolled))
        )

    def taken_over(self, voice: Voice) -> Voice | None:
        """The voice under this system, if it has gathered enough."""
        vouched, logins = voice.waiting.get(self.digest, ()), voice.logins.get(self.digest, ())
        if self._progress(vouched, logins) < 1:
            return None
        voiceprint = self.system.enroll([*vouched, *logins])
        return replace(voice, voiceprint=voiceprint, enrolment=None, waiting={}, logins={}, upgrade=None)

    def _holding(self, voice: Voice, vouched: Sequence[Observation], logins: Sequence[Observation]) -> Voice:
        waiting, kept = (
            {self.digest: tuple(replace(each, source="audio") for each in own)}  # no file's name is stored
            for own in (vouched, logins)
        )
        upgrade = Upgrade(self.name, round(self._progress(vouched, logins), 3))
        return replace(voice, waiting=waiting, logins=kept, upgrade=upgrade)

    def _progress(self, vouched: Sequence[Observation], logins: Sequence[Observation]) -> float:
        policy = self.system.policy
        if self.urgent:
            return len(vouched) / policy.fewest_files
        most = policy.advised_seconds / FEWEST_LOGINS
        seconds = sum(x.quality.seconds for x in vouched) + sum(min(x.quality.seconds, most) for x in logins)
        return seconds / policy.advised_seconds

    def _agrees(self, known: Sequence[Observation], new: Observation) -> bool:
        trial = self.system.measure([self.system.enroll(known)], [new], ONE_PAIR)
        return bool(trial.raw[0] >= self.system.raw_at_far(_AGREEING_FAR, trial)[0])
