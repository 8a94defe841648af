"""Giving a name a voiceprint, from recordings that the caller vouches for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import sqlalchemy as sa

from voxkernel.arrays import total
from voxkernel.audio.decode import rereadable
from voxkernel.audio.recording import Audio, Clip
from voxkernel.errors import BadRequest, NameTaken, StoreError, TooLittleSpeech
from voxkernel.service import groups, lockout, replays
from voxkernel.service.decisions import percent
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speaker, describe
from voxkernel.service.voices import (
    PROMPTS,
    SYSTEMS,
    current_prompts,
    current_voice,
    profile_named,
    profiles_named,
    save_voice,
    still_scored_alike,
)
from voxkernel.store import models, profiles
from voxkernel.store.database import NoStore
from voxkernel.store.profiles import Cause, Profile
from voxkernel.system.extractors import ObservedFile
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model
from voxkernel.system.policy import (
    PASS_PHRASES,
    PROMPT_WORDS,
    check_one_person,
    check_repeats,
    check_same_person,
)
from voxkernel.system.prompts import FEWEST_WORDS, MOST_WORDS, WORD_RATES, Prompts
from voxkernel.system.system import System
from voxkernel.system.voice import Voice, enrolled
from voxkernel.verifiers.fused import Observation, Voiceprint

MAX_FILES = 500  # in one call


@dataclass(frozen=True, kw_only=True)
class Enrolled(Speaker):
    expected_frr: float | None  # the share of the owner's attempts that will fail, at the rate in force
    warnings: tuple[str, ...]  # such as that it is most of them

    @classmethod
    def of(cls, person: Speaker, system: System, voiceprints: Iterable[Voiceprint], far: float) -> Enrolled:
        far = max(far, system.smallest_far)
        each_far = min(WORD_RATES * far, 0.5) if person.system == PROMPTS else far
        rates = [system.expected_frr(each, each_far) for each in voiceprints]
        frr = None if None in rates else float(np.median(np.array(rates, float)))
        if not frr or frr <= 0.5:
            return cls(**vars(person), expected_frr=frr, warnings=())
        warning = (
            f"At {percent(far)} false accepts, {person.name!r} will be turned away about {frr:.0%} of "
            "the time, and may be locked out. Enrol more speech, by a good microphone in a quiet place, or "
            "decide at a higher rate."
        )
        return cls(**vars(person), expected_frr=frr, warnings=(warning,))


@dataclass(frozen=True, eq=False)
class Enrolling:
    """One call. A name's other voiceprints must be of the same person, which free speech's system judges."""

    registry: Registry
    name: str
    replace: bool
    force: bool
    far: float
    groups: Sequence[str] = ()  # to join

    def voice(self, job: str, recordings: Sequence[Audio]) -> Enrolled:
        """For free speech or a pass-phrase."""
        model, (others, judge) = self.registry.enrolling(job), self._others(job)
        system = model.system(job)
        system.policy.check_count(len(recordings))
        try:
            files, as_speech = _observe(system, recordings, judge)
        except TooLittleSpeech as error:
            if job == SPEAKER and len(recordings) >= PASS_PHRASES.fewest_files:
                raise TooLittleSpeech(f"{error} For takes of a spoken password, use --passphrase.") from error
            raise
        if not self.force:
            screen(system, files, None)
        voice = replace(enrolled(system, files), as_speech=as_speech if job == PASSPHRASE else {})
        self._check_same_person(others, judge, as_speech, files)
        person = self._save(job, model, voice, files, others)
        return Enrolled.of(person, system, [voice.voiceprint], self.far)

    def prompts(self, takes: Mapping[str, Sequence[Clip]], *, append: bool) -> Enrolled:
        """With `append`, takes are added to the words that are there, and other words are new."""
        before, prior, model = None, Prompts({}), self.registry.enrolling(PASSPHRASE)
        if append:
            with self.registry.store.reading() as connection:
                before = profile_named(connection, self.name, PROMPTS)
                prior, model = (
                    current_prompts(connection, before),
                    self.registry.scoring(connection, before.model),
                )
        system, (others, judge) = model.system(PASSPHRASE), self._others(PROMPTS, append=append)
        _check_prompts(system, takes, prior)
        heard = {word: _observe(system, clips, judge) for word, clips in takes.items()}
        files = [file for own, _ in heard.values() for file in own]
        spoken = [replace(x, source=repr(word)) for word, (_, own) in heard.items() for x in own.values()]
        as_speech = {judge.digest: replace(total(spoken), source="audio")} if judge else {}
        words = dict(prior.words)
        if not self.force:
            check_repeats(files, prior.fingerprints)
            for word, (own, _) in heard.items():
                PROMPT_WORDS.check_files(system, own, words.get(word))
            if judge:
                check_one_person(judge.system(), spoken)
        for word, (own, _) in heard.items():
            words[word] = system.enroll([file.observation for file in own], words.get(word))
        self._check_same_person([*others, *filter(None, [before])], judge, as_speech, files)
        openings = (*prior.fingerprints, *(file.fingerprint.opening for file in files))[-MAX_FILES:]
        person = self._save(
            PROMPTS, model, Prompts(words, prior.as_speech or as_speech, openings), files, others, before
        )
        return Enrolled.of(person, system, words.values(), self.far)

    def lacks(self, system: str) -> bool:
        """Whether the name, which must be enrolled, has no voiceprint of this kind."""
        with self.registry.store.reading() as connection:
            return system not in profiles_named(connection, self.name)

    def _others(self, system: str, *, append: bool = False) -> tuple[list[Profile], Model | None]:
        """The name's voiceprints that will stay beside the new one, and the model that can compare them."""
        judge = self.registry.enrolling(SPEAKER) if SPEAKER in self.registry.default.systems else None
        with suppress(NoStore), self.registry.store.reading() as connection:
            others = self._staying(connection, system, append)
            return others, next(
                (self.registry.scoring(connection, x.model) for x in others if x.system == SPEAKER), judge
            )
        return [], judge

    def _staying(self, connection: sa.Connection, system: str, append: bool) -> list[Profile]:
        groups.check_may_enroll(connection, self.name)
        held = profiles.find(connection, self.name)
        if system in held and not (self.replace or append):
            raise NameTaken(
                f"{self.name!r} is enrolled already. Use --append to add these recordings, or --replace to "
                "start again (append=True or replace=True)."
            )
        # To replace a name's only voiceprint by one of the other kind is to start again.
        switches = self.replace and len(held) == 1 and {system, *held} == {SPEAKER, PASSPHRASE}
        return [] if switches else [each for each in held.values() if each.system != system]

    def _check_same_person(
        self,
        others: Sequence[Profile],
        judge: Model | None,
        as_speech: Mapping[str, Observation],
        files: Sequence[ObservedFile],
    ) -> None:
        for other in () if self.force else others:
            with self.registry.store.reading() as connection:
                held = (current_prompts if other.system == PROMPTS else current_voice)(connection, other)
            what = f"{SYSTEMS[other.system]} of {self.name!r}".replace("a pass-phrase", "pass-phrase")
            if judge and isinstance(held, Voice) and other.system == SPEAKER:
                voiceprint = held.voiceprint
            elif judge and judge.digest in held.as_speech:
                voiceprint = judge.system().enroll([held.as_speech[judge.digest]])
            else:
                raise NameTaken(
                    f"This model cannot tell whether the {what} is the same person's. If it is, use --force "
                    "(force=True). If not, choose another name."
                )
            check_same_person(judge.system(), voiceprint, as_speech[judge.digest], files, what)

    def _save(
        self,
        system: str,
        model: Model,
        voice: Voice | Prompts,
        files: Sequence[ObservedFile],
        others: Sequence[Profile],
        before: Profile | None = None,
    ) -> Speaker:
        """`before` is the voiceprint that this one adds to."""
        store = self.registry.store
        with (store.erasing if self.replace else store.writing)(create=True) as connection:
            staying = {each.system: each.id for each in self._staying(connection, system, bool(before))}
            if staying != {each.system: each.id for each in others} or (
                before and still_scored_alike(connection, before).version_id != before.version_id
            ):
                raise StoreError(f"{self.name!r} was enrolled by another call meanwhile. Try again.")
            held = profiles.find(connection, self.name)
            gone = [each for each in held.values() if each.system not in staying and not before]
            for each in held.values():
                replays.keep_openings(connection, each)
            for each in gone:
                profiles.drop(connection, each)
            self.registry.carry(connection, model.digest)
            profile_id = profiles.start(connection, self.name)
            cause = Cause.APPEND if before else Cause.ENROLL
            save_voice(
                connection,
                profile_id,
                system,
                model.digest,
                voice,
                cause=cause,
                verb="replace" if gone else cause,
            )
            replays.remember(connection, profile_id, self.name, [x.fingerprint for x in files], vouched=True)
            groups.join(connection, profile_id, self.groups)
            if gone:
                lockout.clear(connection, gone[0])
                models.drop_unused(connection)
            return describe(self.registry, connection, self.name, system)


def screen(system: System, files: Sequence[ObservedFile], prior: Voice | None) -> None:
    check_repeats(files, (*prior.fingerprints, *prior.learnt) if prior else ())
    system.policy.check_files(system, files, prior.voiceprint if prior else None)


def as_recordings(audio: Audio | Iterable[Audio]) -> list[Audio]:
    """One recording or several, as a list. A tuple that ends in a number is one array with its rate."""
    given: Any = audio
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real)
    is_source = isinstance(given, str | os.PathLike | bytes | bytearray | memoryview | np.ndarray)
    is_one = is_pair or is_source or hasattr(given, "read") or not isinstance(given, Iterable)
    recordings = [given] if is_one else list(given)
    if not 1 <= len(recordings) <= MAX_FILES:
        raise BadRequest(f"An enrolment takes 1 to {MAX_FILES} recordings at a time, not {len(recordings)}.")
    return recordings


def _observe(
    system: System, recordings: Sequence[Audio], judge: Model | None
) -> tuple[list[ObservedFile], dict[str, Observation]]:
    """The files, and all of them as the judge's system for free speech observes them, by its digest."""
    if judge is None or judge.system().extractor is system.extractor:
        files = [system.extractor.observe_file(audio) for audio in recordings]
        return files, {judge.digest: total(file.observation for file in files)} if judge else {}
    files, observations = [], list[Observation]()
    for audio in recordings:
        with rereadable(audio) as clip:
            files.append(system.extractor.observe_file(clip))
            observations += map(judge.system().extractor.verifier.observe, system.extractor.find_speech(clip))
    return files, {judge.digest: total(observations)}


def _check_prompts(system: System, takes: Mapping[str, Sequence[Clip]], prior: Prompts) -> None:
    if not FEWEST_WORDS <= (count := len({*takes, *prior.words})) <= MOST_WORDS:
        raise BadRequest(
            f"Prompts take {FEWEST_WORDS} to {MOST_WORDS} words, such as the ten digits, not {count}."
        )
    fewest = system.policy.fewest_files
    if short := [word for word, own in takes.items() if len(own) < fewest and word not in prior.words]:
        raise BadRequest(f"Each word needs {fewest} takes or more. Record more of: {', '.join(short)}.")
    if system.outdated:
        raise BadRequest("Prompts need a model that was trained by this release. Leave out --model.")
