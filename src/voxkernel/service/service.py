"""The one object behind Python, the command and HTTP."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self, TypedDict, Unpack

from voxkernel.audio.decode import WIDE_RATE
from voxkernel.audio.decoder import Decoder
from voxkernel.audio.microphone import Microphone
from voxkernel.audio.recording import Audio
from voxkernel.audio.streams import Stream, follow, stream_start
from voxkernel.errors import BadRequest
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.scoring.metrics import Cost
from voxkernel.service import challenges, decisions, identification, updates, verification
from voxkernel.service.attempts import Attempt, Terms
from voxkernel.service.batch import Enrolments, enroll_each, read_people
from voxkernel.service.challenges import Challenge
from voxkernel.service.decisions import Decision, Identification, chosen_cost
from voxkernel.service.enrolment import Enrolled, Enrolling, as_recordings
from voxkernel.service.examples import Examples, by_word
from voxkernel.service.gallery import Gallery
from voxkernel.service.groups import to_join
from voxkernel.service.listening import Listener
from voxkernel.service.registry import Registry
from voxkernel.service.sessions import Session
from voxkernel.service.speakers import Speakers
from voxkernel.service.timeline import find_turns
from voxkernel.service.turns import Timeline, Turn
from voxkernel.service.updates import Adapted
from voxkernel.service.voices import PROMPTS, clean_name
from voxkernel.store import profiles
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.system.distributions import Distributions
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model, ModelSource
from voxkernel.system.system import DEFAULT_FAR, check_rate


class EnrollAllOptions(TypedDict, total=False):
    passphrase: bool
    append: bool
    replace: bool
    force: bool
    far: float
    group: Iterable[str] | str
    encoding: str | None


class Service:
    """Enrol, verify and identify people. Keep one, and share it between threads.

    `store` is a path or a PostgreSQL URL; by default VOXKERNEL_STORE, or a file in the user's data
    folder. `model` makes new enrolments; by default VOXKERNEL_MODEL, or the embedded model.
    Whatever is not a decision raises a VoxkernelError.
    """

    def __init__(self, store: Location = None, model: ModelSource = None) -> None:
        self.store = Store(store)
        self._registry = Registry(self.store, model)
        self.speakers = Speakers(self._registry)
        self._gallery = Gallery()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def model(self) -> Model:
        """The model for new enrolments and for `compare`."""
        return self._registry.default

    def check_store(self) -> None:
        """Raises unless the store can be read now."""
        with self.store.reading() as connection:
            profiles.generation(connection)

    def compare(
        self, first: Audio, second: Audio, *, far: float = DEFAULT_FAR, cost: Cost | str | None = None
    ) -> Decision:
        """Is it the same speaker in both? The store is not used."""
        return decisions.compare(first, second, far=far, cost=cost, model=self.model)

    @one_blas_thread
    def enroll(
        self,
        name: str,
        audio: Audio | Iterable[Audio] | None = None,
        *,
        passphrase: bool = False,
        prompts: Examples | None = None,
        append: bool = False,
        replace: bool = False,
        force: bool = False,
        far: float = DEFAULT_FAR,
        group: Iterable[str] | str = (),
        version: int | None = None,
        encoding: str | None = None,
    ) -> Enrolled:
        """Learn a voice from one or more recordings. To add to it or start again, give `append` or `replace`.

        With `passphrase`, they are three or more takes of one phrase, which `verify` will then ask for.
        `prompts`, in place of `audio`, are takes of the words for challenges, as `Words.teach` takes them,
        and `encoding` is that of their table.
        `force` skips the checks for a repeated recording and for a second voice. `far` is the rate that you
        will verify at: the result says how often that will turn the owner away. They join each `group`.
        With `version`, an append is refused unless the voiceprint is still at that version.
        """
        name, job = clean_name(name), PASSPHRASE if passphrase else None
        if append and replace:
            raise BadRequest("Choose one of append and replace.")
        if (audio is None) == (prompts is None) or (passphrase and audio is None):
            raise BadRequest("Enrol one of these at a time: recordings, takes of a pass-phrase, or prompts.")
        check_rate(far)
        call = Enrolling(self._registry, name, replace, force, far, to_join(group))
        if version is not None and (not append or prompts is not None or (job and call.lacks(job))):
            raise BadRequest("version is for appending recordings to a voiceprint. Leave it out.")
        if prompts is not None:
            return call.prompts(by_word(prompts, encoding), append=append and not call.lacks(PROMPTS))
        recordings = as_recordings(() if audio is None else audio)
        if append and not (job and call.lacks(job)):
            return updates.append(
                self._registry,
                name,
                recordings,
                job=job,
                force=force,
                far=far,
                join=call.groups,
                version=version,
            )
        return call.voice(job or SPEAKER, recordings)

    def enroll_all(self, source: str | os.PathLike[str], **options: Unpack[EnrollAllOptions]) -> Enrolments:
        """`enroll` everybody in a table with the columns path and speaker, or in a folder of NAME/*.ext.

        A person whose name is taken or whose audio is refused does not stop the others.
        """
        options["group"] = to_join(options.get("group", ()))
        people = read_people(source, encoding=options.get("encoding"))
        return Enrolments.of([*enroll_each(partial(self.enroll, **options), people)])

    @one_blas_thread
    def check_take(self, audio: Audio) -> float:
        """The seconds of speech in one take of a pass-phrase or a prompt. Raises what `enroll` would."""
        return round(
            self.model.system(PASSPHRASE).extractor.observe_file(audio).observation.quality.seconds, 2
        )

    def challenge(self, name: str) -> Challenge:
        """Some of the person's prompts, in a fresh order. It is good once, and for two minutes."""
        return challenges.draw(self.store, clean_name(name))

    @one_blas_thread
    def verify(
        self,
        name: str,
        audio: Audio,
        *,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
        adapt: bool = True,
        allow_repeats: bool = False,
        passphrase: bool = False,
        challenge: str | None = None,
    ) -> Decision:
        """Is this `name` speaking? Raises Locked after five rejections in a row.

        With `adapt`, the profile learns from a recording that leaves no doubt. A copy of a recording that
        was enrolled or accepted is rejected, unless `allow_repeats`. If the name holds both free speech and
        a pass-phrase, either will do, unless `passphrase`. With a `challenge`, it must say that one's words.
        """
        name, cost = clean_name(name), chosen_cost(cost)
        if challenge is not None and passphrase:
            raise BadRequest("Choose one of challenge and passphrase.")
        if challenge is not None:
            return verification.answer(
                self._registry, name, audio, str(challenge).strip().lower(), far=far, cost=cost
            )
        options = {"adapt": adapt, "allow_repeats": allow_repeats, "passphrase": passphrase}
        return verification.verify(self._registry, self._gallery, name, audio, far=far, cost=cost, **options)

    @one_blas_thread
    def distributions(self, name: str, audio: Audio) -> Distributions:
        """The scores to expect of `name` and of strangers, for audio of this kind. It decides nothing."""
        return verification.distributions(self._registry, self._gallery, clean_name(name), audio)

    @one_blas_thread
    def adapt(self, name: str, audio: Audio, *, passphrase: bool = False, force: bool = False) -> Adapted:
        """Learn from a recording whose speaker you have proved another way, and end any lock.

        A voice that is plainly someone else's is refused, unless `force`. `passphrase` says that it is a
        take of the pass-phrase, where the name holds free speech too.
        """
        job = PASSPHRASE if passphrase else None
        return updates.adapt(self._registry, clean_name(name), audio, job=job, force=force)

    @one_blas_thread
    def identify(
        self,
        audio: Audio,
        *,
        group: str | None = None,
        top: int = 5,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
    ) -> Identification:
        """Who is speaking, if anybody enrolled, or anybody in `group`? `far` holds for the whole search."""
        cost = chosen_cost(cost)
        return identification.identify(
            self._registry, self._gallery, audio, group=group, top=top, far=far, cost=cost
        )

    @one_blas_thread
    def timeline(
        self,
        audio: Audio,
        *,
        group: str | None = None,
        speakers: int | None = None,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
    ) -> Timeline:
        """Who speaks when? `far` is the share of recordings in which any stranger gets a name.

        `speakers` is the number who talk in each channel, if you know it.
        """
        return find_turns(
            self._registry,
            self._gallery,
            audio,
            group=group,
            speakers=speakers,
            far=far,
            cost=chosen_cost(cost),
        )

    def listen(
        self,
        stream: Stream | None = None,
        *,
        group: str | None = None,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
        on_open: Callable[[], object] = lambda: None,
    ) -> Iterator[Turn]:
        """Each turn as it ends, from a file, a pipe or (by default) the microphone.

        `far` is the share of strangers' turns that get a name. `on_open` is called once a microphone is open.
        """
        stream = Microphone() if stream is None else stream
        listener = self.listener(group=group, far=far, cost=cost)
        return listener.follow(follow(stream, WIDE_RATE, on_open), stream_start(stream))

    def listener(
        self,
        *,
        group: str | None = None,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
        early: bool = False,
    ) -> Listener:
        """`listen`, for a caller that is handed samples. With `early`, turns come while they go on too."""
        return Listener(
            self._registry, self._gallery, group=group, far=far, cost=chosen_cost(cost), early=early
        )

    def session(
        self,
        name: str,
        *,
        format: str | None = None,
        rate: int | None = None,
        channel: int | None = None,
        watch: bool = False,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
        adapt: bool = True,
        allow_repeats: bool = False,
        passphrase: bool = False,
        challenge: str | None = None,
    ) -> Session:
        """`verify`, live: feed it chunks until it is done. `far` holds for the session as a whole.

        Raw samples need a `format` ("pcm", "ulaw", "alaw") or a `rate`. With `watch`, it goes on after an
        acceptance, and reports when the talker changes.
        """
        decoder = Decoder(WIDE_RATE, format=format, rate=rate, channel=channel)
        challenge = None if challenge is None else str(challenge).strip().lower()
        terms = Terms(far, chosen_cost(cost), adapt, allow_repeats, passphrase, challenge)
        return Session(Attempt(self._registry, self._gallery, clean_name(name), terms), decoder, watch=watch)
