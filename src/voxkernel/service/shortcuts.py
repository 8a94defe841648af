"""The service's verbs as functions, which open the store for one call."""

from collections.abc import Iterable

from voxkernel.audio.recording import Audio
from voxkernel.recipes.model import ModelSource
from voxkernel.scoring.metrics import Cost
from voxkernel.service.adaptation import Adapted
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.enrolment import Enrolled
from voxkernel.service.service import Service
from voxkernel.store.backends import Location
from voxkernel.verifiers.system import DEFAULT_FAR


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
