"""The verbs of `Service` as functions, each of which opens the store for one call."""

import os
from collections.abc import Iterable, Iterator
from typing import TypedDict, Unpack

from voxkernel.audio.recording import Audio
from voxkernel.audio.streams import Stream
from voxkernel.scoring.metrics import Cost
from voxkernel.service.batch import Enrolments
from voxkernel.service.challenges import Challenge
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.enrolment import Enrolled
from voxkernel.service.examples import Examples
from voxkernel.service.service import EnrollAllOptions, Service
from voxkernel.service.turns import Files, Timeline, Turn
from voxkernel.service.updates import Adapted
from voxkernel.store.backends import Location
from voxkernel.system.model import ModelSource
from voxkernel.system.system import DEFAULT_FAR


class EnrollOptions(EnrollAllOptions, total=False):
    prompts: Examples | None
    version: int | None


class VerifyOptions(TypedDict, total=False):
    far: float
    cost: Cost | str | None
    adapt: bool
    allow_repeats: bool
    passphrase: bool
    challenge: str | None


def enroll(
    name: str,
    audio: Audio | Iterable[Audio] | None = None,
    *,
    store: Location = None,
    model: ModelSource = None,
    **options: Unpack[EnrollOptions],
) -> Enrolled:
    """Learn a voice from one or more recordings. See `Service.enroll`."""
    with Service(store, model) as service:
        return service.enroll(name, audio, **options)


def enroll_all(
    source: str | os.PathLike[str],
    *,
    store: Location = None,
    model: ModelSource = None,
    **options: Unpack[EnrollAllOptions],
) -> Enrolments:
    """Enrol everybody in a table or a folder tree. See `Service.enroll_all`."""
    with Service(store, model) as service:
        return service.enroll_all(source, **options)


def challenge(name: str, *, store: Location = None) -> Challenge:
    """Words for `name` to say. See `Service.challenge`."""
    with Service(store) as service:
        return service.challenge(name)


def verify(
    name: str,
    audio: Audio,
    *,
    store: Location = None,
    model: ModelSource = None,
    **options: Unpack[VerifyOptions],
) -> Decision:
    """Is this `name` speaking? See `Service.verify`."""
    with Service(store, model) as service:
        return service.verify(name, audio, **options)


def adapt(
    name: str,
    audio: Audio,
    *,
    passphrase: bool = False,
    force: bool = False,
    store: Location = None,
    model: ModelSource = None,
) -> Adapted:
    """Learn from a recording whose speaker you vouch for. See `Service.adapt`."""
    with Service(store, model) as service:
        return service.adapt(name, audio, passphrase=passphrase, force=force)


def identify(
    audio: Audio,
    *,
    group: str | None = None,
    top: int = 5,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    store: Location = None,
    model: ModelSource = None,
) -> Identification:
    """Who is speaking? This reads the whole store: for many searches, keep a `Service`."""
    with Service(store, model) as service:
        return service.identify(audio, group=group, top=top, far=far, cost=cost)


def timeline(
    audio: Audio,
    *,
    group: str | None = None,
    speakers: int | None = None,
    rttm: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    store: Location = None,
    model: ModelSource = None,
) -> Timeline:
    """Who speaks when? It also writes an `rttm` file and a `plot`, if given. See `Service.timeline`."""
    files = Files(audio, rttm, plot)
    with Service(store, model) as service:
        turns = service.timeline(audio, group=group, speakers=speakers, far=far, cost=cost)
    files.write(turns)
    return turns


def listen(
    stream: Stream | None = None,
    *,
    group: str | None = None,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    store: Location = None,
    model: ModelSource = None,
) -> Iterator[Turn]:
    """Each turn as it ends. See `Service.listen`."""
    with Service(store, model) as service:
        yield from service.listen(stream, group=group, far=far, cost=cost)
