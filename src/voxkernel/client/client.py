"""`Service`'s verbs, carried out by a server."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Self, Unpack

from voxkernel.audio.decode import clip_name
from voxkernel.audio.microphone import Microphone
from voxkernel.audio.recording import Audio, Clip
from voxkernel.audio.streams import Stream
from voxkernel.client.connection import Connection, cost_option, segment
from voxkernel.client.live import Session, listen
from voxkernel.client.speakers import Speakers
from voxkernel.client.words import Words
from voxkernel.errors import BadRequest
from voxkernel.scoring.metrics import Cost
from voxkernel.service.batch import Enrolments, enroll_each, read_people
from voxkernel.service.challenges import Challenge
from voxkernel.service.decisions import Decision, Identification
from voxkernel.service.enrolment import Enrolled, as_recordings
from voxkernel.service.examples import Examples, as_pairs
from voxkernel.service.groups import to_join
from voxkernel.service.service import EnrollAllOptions
from voxkernel.service.turns import Timeline, Turn
from voxkernel.service.updates import Adapted

_LONGEST_NAME = 60  # of a take, so that the server, which keeps the end of a long one, keeps the word


class Client:
    """A server at `url`, with the verbs, results and errors of `Service`. Threads can share one.

    `key` is by default VOXKERNEL_API_KEY. Where `far` is not given, the server's own rate holds. A server
    that is silent for `timeout` seconds, or cannot be reached, raises ServerError.
    """

    def __init__(self, url: str, key: str | None = None, *, timeout: float = 300) -> None:
        self._server = Connection(url, key, timeout)
        self.speakers, self.words = Speakers(self._server), Words(self._server)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    def check_store(self) -> None:
        """Raises unless the server answers and can read its store."""
        self._server.call("GET", "/healthz")

    def compare(
        self, first: Audio, second: Audio, *, far: float | None = None, cost: Cost | str | None = None
    ) -> Decision:
        """Is it the same speaker in both?"""
        return self._server.post(Decision, "/v1/compare", [first, second], far=far, cost=cost_option(cost))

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
        far: float | None = None,
        group: Iterable[str] | str = (),
        version: int | None = None,
        encoding: str | None = None,
    ) -> Enrolled:
        """Learn a voice from one or more recordings. See `Service.enroll`."""
        if (audio is None) == (prompts is None):
            raise BadRequest("Enrol one of these at a time: recordings, takes of a pass-phrase, or prompts.")
        pairs = [] if prompts is None else as_pairs(prompts, encoding=encoding)
        return self._server.post(
            Enrolled,
            f"/v1/speakers/{segment(name)}/enroll",
            [_under(*pair) for pair in pairs] if audio is None else as_recordings(audio),
            passphrase=passphrase,
            prompts=prompts is not None,
            append=append,
            replace=replace,
            force=force,
            far=far,
            group=to_join(group),
            version=version,
        )

    def enroll_all(
        self,
        source: str | os.PathLike[str],
        **options: Unpack[EnrollAllOptions],
    ) -> Enrolments:
        """`enroll` everybody in a table or a folder tree on this machine."""
        options["group"] = to_join(options.get("group", ()))
        people = read_people(source, encoding=options.get("encoding"))
        return Enrolments.of([*enroll_each(partial(self.enroll, **options), people)])

    def check_take(self, audio: Audio) -> float:
        """The seconds of speech in one take of a pass-phrase or a prompt. Raises what `enroll` would."""
        return self._server.post(dict[str, float], "/v1/takes/check", [audio])["speech_seconds"]

    def challenge(self, name: str) -> Challenge:
        """Some of the person's prompts, in a fresh order."""
        return self._server.post(Challenge, f"/v1/speakers/{segment(name)}/challenge")

    def verify(
        self,
        name: str,
        audio: Audio,
        *,
        far: float | None = None,
        cost: Cost | str | None = None,
        adapt: bool = True,
        allow_repeats: bool = False,
        passphrase: bool = False,
        challenge: str | None = None,
    ) -> Decision:
        """Is this `name` speaking? See `Service.verify`."""
        answer = self._server.call(
            "POST",
            f"/v1/speakers/{segment(name)}/verify",
            [audio],
            far=far,
            cost=cost_option(cost),
            adapt=adapt,
            allow_repeats=allow_repeats,
            passphrase=passphrase,
            challenge=challenge,
        )
        return self._server.decision(answer)

    def adapt(self, name: str, audio: Audio, *, passphrase: bool = False, force: bool = False) -> Adapted:
        """Learn from a recording whose speaker you vouch for. See `Service.adapt`."""
        path = f"/v1/speakers/{segment(name)}/adapt"
        return self._server.post(Adapted, path, [audio], passphrase=passphrase, force=force)

    def identify(
        self,
        audio: Audio,
        *,
        group: str | None = None,
        top: int = 5,
        far: float | None = None,
        cost: Cost | str | None = None,
    ) -> Identification:
        """Who is speaking, if anybody enrolled, or anybody in `group`?"""
        return self._server.post(
            Identification, "/v1/identify", [audio], group=group, top=top, far=far, cost=cost_option(cost)
        )

    def timeline(
        self,
        audio: Audio,
        *,
        group: str | None = None,
        speakers: int | None = None,
        far: float | None = None,
        cost: Cost | str | None = None,
    ) -> Timeline:
        """Who speaks when? See `Service.timeline`."""
        options = {"group": group, "speakers": speakers, "far": far, "cost": cost_option(cost)}
        return Timeline(self._server.post(list[Turn], "/v1/timeline", [audio], **options))

    def listen(
        self,
        stream: Stream | None = None,
        *,
        group: str | None = None,
        far: float | None = None,
        cost: Cost | str | None = None,
        on_open: Callable[[], object] = lambda: None,
    ) -> Iterator[Turn]:
        """Each turn as it ends, from a file, a pipe or (by default) this machine's microphone."""
        options = {"group": group, "far": far, "cost": cost_option(cost)}
        return listen(self._server, Microphone() if stream is None else stream, on_open, options)

    def session(
        self,
        name: str,
        *,
        format: str | None = None,
        rate: int | None = None,
        channel: int | None = None,
        watch: bool = False,
        far: float | None = None,
        cost: Cost | str | None = None,
        adapt: bool = True,
        allow_repeats: bool = False,
        passphrase: bool = False,
        challenge: str | None = None,
    ) -> Session:
        """`verify`, live: feed it chunks until it is done. See `Service.session`."""
        return Session(
            self._server,
            f"/v1/speakers/{segment(name)}/session",
            format=format,
            rate=rate,
            channel=channel,
            watch=watch,
            far=far,
            cost=cost_option(cost),
            adapt=adapt,
            allow_repeats=allow_repeats,
            passphrase=passphrase,
            challenge=challenge,
        )


def _under(word: str, clip: Clip) -> Clip:
    """The server reads a prompt's word from its file's name."""
    if word == "." or set(word) & set('/\\"'):
        raise BadRequest(f"{word!r} cannot be sent as a prompt. Spell it without slashes or quotes.")
    return replace(clip, name=f"{word}/{PurePath(clip_name(clip)).name[-_LONGEST_NAME:]}")
