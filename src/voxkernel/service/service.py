"""The one object behind Python, the command and HTTP, and its verbs as functions that open a store once."""

from collections.abc import Iterable
from typing import Self

from voxkernel.audio.recording import Audio
from voxkernel.errors import BadRequest
from voxkernel.parallel.pool import one_blas_thread
from voxkernel.scoring.metrics import Cost
from voxkernel.service import decisions, enrolment, identification, verification
from voxkernel.service.decisions import Decision, Identification, chosen_cost
from voxkernel.service.enrolment import Adapted, Enrolled
from voxkernel.service.gallery import Gallery
from voxkernel.service.registry import Registry
from voxkernel.service.speakers import Speakers
from voxkernel.service.voices import clean_name
from voxkernel.store import profiles
from voxkernel.store.backends import Location
from voxkernel.store.database import Store
from voxkernel.system.distributions import Distributions
from voxkernel.system.model import PASSPHRASE, SPEAKER, Model, ModelSource
from voxkernel.system.system import DEFAULT_FAR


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
        audio: Audio | Iterable[Audio],
        *,
        passphrase: bool = False,
        append: bool = False,
        replace: bool = False,
        force: bool = False,
    ) -> Enrolled:
        """Learn a voice from one or more recordings. A taken name needs `append` or `replace`.

        With `passphrase`, they are three or more takes of one phrase, which `verify` will then ask for.
        `force` skips the checks for a repeated recording and for a second voice.
        """
        name, recordings = clean_name(name), enrolment.as_recordings(audio)
        if append and replace:
            raise BadRequest("Choose one of append and replace.")
        if append:
            return enrolment.append(
                self._registry, name, recordings, job=PASSPHRASE if passphrase else None, force=force
            )
        job = PASSPHRASE if passphrase else SPEAKER
        return enrolment.enroll(self._registry, name, recordings, job=job, replace=replace, force=force)

    @one_blas_thread
    def verify(
        self,
        name: str,
        audio: Audio,
        *,
        far: float = DEFAULT_FAR,
        cost: Cost | str | None = None,
        adapt: bool = True,
    ) -> Decision:
        """Is this `name` speaking? Raises Locked after five rejections in a row.

        With `adapt`, the profile learns from a recording that leaves no doubt.
        """
        cost = chosen_cost(cost)
        return verification.verify(
            self._registry, self._gallery, clean_name(name), audio, far=far, cost=cost, adapt=adapt
        )

    @one_blas_thread
    def distributions(self, name: str, audio: Audio) -> Distributions:
        """The scores to expect of `name` and of strangers, for audio of this kind. It decides nothing."""
        return verification.distributions(self._registry, clean_name(name), audio)

    @one_blas_thread
    def adapt(self, name: str, audio: Audio, *, force: bool = False) -> Adapted:
        """Learn from a recording whose speaker you have proved another way, and end any lock.

        A voice that is plainly someone else's is refused, unless `force`.
        """
        return enrolment.adapt(self._registry, clean_name(name), audio, force=force)

    @one_blas_thread
    def identify(
        self, audio: Audio, *, top: int = 5, far: float = DEFAULT_FAR, cost: Cost | str | None = None
    ) -> Identification:
        """Who is speaking, if anybody enrolled? `far` holds for the whole search."""
        cost = chosen_cost(cost)
        return identification.identify(self._registry, self._gallery, audio, top=top, far=far, cost=cost)


def enroll(
    name: str,
    audio: Audio | Iterable[Audio],
    *,
    passphrase: bool = False,
    append: bool = False,
    replace: bool = False,
    force: bool = False,
    store: Location = None,
    model: ModelSource = None,
) -> Enrolled:
    """Learn a voice from one or more recordings. See `Service.enroll`."""
    with Service(store, model) as service:
        return service.enroll(name, audio, passphrase=passphrase, append=append, replace=replace, force=force)


def verify(
    name: str,
    audio: Audio,
    *,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    adapt: bool = True,
    store: Location = None,
    model: ModelSource = None,
) -> Decision:
    """Is this `name` speaking? See `Service.verify`."""
    with Service(store, model) as service:
        return service.verify(name, audio, far=far, cost=cost, adapt=adapt)


def adapt(
    name: str, audio: Audio, *, force: bool = False, store: Location = None, model: ModelSource = None
) -> Adapted:
    """Learn from a recording whose speaker you vouch for. See `Service.adapt`."""
    with Service(store, model) as service:
        return service.adapt(name, audio, force=force)


def identify(
    audio: Audio,
    *,
    top: int = 5,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    store: Location = None,
    model: ModelSource = None,
) -> Identification:
    """Who is speaking? This reads every voiceprint: for many searches, keep a `Service`."""
    with Service(store, model) as service:
        return service.identify(audio, top=top, far=far, cost=cost)
