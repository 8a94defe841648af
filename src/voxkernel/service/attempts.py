"""One attempt to verify, as several looks at growing speech. It counts once for the lock and the trail."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from voxkernel.audio.recording import Recording
from voxkernel.errors import BadRequest, UnknownName
from voxkernel.frontend.speech import Speech
from voxkernel.scoring.metrics import Cost
from voxkernel.service import lockout, trail, verification
from voxkernel.service.decisions import Decision
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.verification import Claim, check_unlocked, claimed, still_there
from voxkernel.service.voices import PROMPTS, profile_named
from voxkernel.system import sequential
from voxkernel.system.model import SPEAKER
from voxkernel.system.system import check_rate
from voxkernel.verifiers.protocol import ONE_PAIR


@dataclass(frozen=True)
class Terms:
    """The options of `Service.verify`."""

    far: float
    cost: Cost | None
    adapt: bool
    allow_repeats: bool
    passphrase: bool
    challenge: str | None


class Attempt:
    def __init__(self, registry: Registry, gallery: Gallery, name: str, terms: Terms) -> None:
        """Refuses an unknown or locked name, or a rate that cannot be had, before anybody has to speak."""
        if terms.challenge is not None and terms.passphrase:
            raise BadRequest("Choose one of challenge and passphrase.")
        check_rate(terms.far)
        self._registry, self._gallery, self._name, self._terms = registry, gallery, name, terms
        with registry.store.reading() as connection:
            if terms.challenge is None:
                held = claimed(connection, name, terms.passphrase)
            else:
                held = [profile_named(connection, name, PROMPTS)]
            free = (Claim.of(registry, gallery, connection, x) for x in held if x.system == SPEAKER)
            self._claim, self._kinds, self._person = next(free, None), len(held), held[0].id
        check_unlocked(registry.store, held[0])
        if self._claim and not terms.cost:
            self._claim.system.check_far(terms.far)
        self.ends_at_pause = any(each.system != SPEAKER for each in held)  # a phrase is judged whole
        self._looks, self._looked_at = 0, 0.0
        self._unsettled: Decision | None = None  # the latest look that failed

    @property
    def speech_wanted(self) -> float | None:
        """The seconds of speech that the next look needs; None if there is no free speech to look at."""
        if not self._claim:
            return None
        return max(sequential.next_look(self._looked_at), self._claim.system.extractor.min_seconds)

    def look(self, speech: Speech) -> Decision | None:
        """The decision, if the evidence allows one."""
        assert self._claim
        self._looked_at = speech.quality.seconds
        if self._looked_at >= sequential.LAST_LOOK:
            return self.conclude(speech.recording)
        glance = self._glance(self._claim, speech)
        if glance or sequential.is_hopeless(self._looked_at, glance.score):
            return self._settle(speech.recording, sequential.INTERIM_SHARE)
        if not self._looks:
            self._count(self._claim)
        self._looks, self._unsettled = self._looks + 1, glance
        return None

    def conclude(self, recording: Recording) -> Decision:
        """Decide on all that was heard."""
        return self._settle(recording, sequential.last_share(self._looks))

    def abandon(self) -> None:
        """If a look has failed, the attempt goes into the trail as the rejection that it was counted as."""
        glance, self._unsettled = self._unsettled, None
        if glance is not None:
            with suppress(UnknownName), self._registry.store.writing() as connection:
                trail.record(
                    connection, profile_named(connection, self._name).id, "verify", glance, time.time()
                )

    def check_person(self) -> None:
        """Raises if they have been deleted since the attempt began."""
        with self._registry.store.reading() as connection:
            if profile_named(connection, self._name).id != self._person:
                raise UnknownName(f"{self._name!r} was deleted meanwhile. Start another session.")

    def _glance(self, claim: Claim, speech: Speech) -> Decision:
        system, terms = claim.system, self._terms
        heard = system.extractor.observe_speech(speech)
        trial = system.measure([claim.voice.voiceprint], [heard], ONE_PAIR, peers=claim.peers)
        tries = self._kinds / sequential.INTERIM_SHARE
        rows = system.judge(trial, far=terms.far, cost=terms.cost, searched=tries, peers=claim.peers)
        return Decision.of(rows, 0, heard, name=self._name, model=claim.model.name)

    def _count(self, claim: Claim) -> None:
        """As a rejection, until it is accepted: neither hanging up nor many sessions dodge the lock."""
        with self._registry.store.writing() as connection:
            profile = still_there(connection, claim.profile)
            if locked := lockout.seconds_left(profile.lock, now := time.time()):
                trail.record(connection, profile.id, "verify", None, now)
            else:
                lockout.count_attempt(connection, profile, now, accepted=False)
        if locked:
            raise lockout.refusal(profile, now)

    def _settle(self, recording: Recording, share: float) -> Decision:
        terms = self._terms
        if terms.challenge is not None:
            decide = partial(verification.answer, self._registry, self._name, recording, terms.challenge)
        else:
            decide = partial(
                verification.verify,
                *(self._registry, self._gallery, self._name, recording),
                adapt=terms.adapt,
                allow_repeats=terms.allow_repeats,
                passphrase=terms.passphrase,
                looks=1 / share,
                counted=self._looks > 0,
            )
        decision = decide(far=terms.far, cost=terms.cost)
        self._unsettled = None
        return decision
