"""The live routes: a verification, who is speaking, and a person's own words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Annotated, Protocol

from fastapi import APIRouter, HTTPException, WebSocket
from pydantic import Field

from voxkernel.arrays import Samples
from voxkernel.service.listening import Progress
from voxkernel.service.sessions import Session, State
from voxkernel.web.backend import Backend
from voxkernel.web.deciding import Verdict
from voxkernel.web.inputs import Name
from voxkernel.web.keys import Grant, Role
from voxkernel.web.sockets import Event, Hearer, Opening, converse
from voxkernel.words.options import GUARD_SECONDS, MIN_CONFIDENCE, PAUSE_SECONDS

router = APIRouter(prefix="/v1")


class _Deciding(Opening):
    far: Annotated[float | None, Field(gt=0, lt=1)] = None
    cost: str | None = None


class _SessionOptions(_Deciding):
    adapt: bool = True
    allow_repeats: bool = False
    passphrase: bool = False
    challenge: str | None = None
    watch: bool = False


class _ListenOptions(_Deciding):
    group: str | None = None


class _WordOptions(Opening):
    pause: float = PAUSE_SECONDS
    guard: str | None = None
    guard_seconds: float = GUARD_SECONDS
    min_confidence: float = MIN_CONFIDENCE


@router.websocket("/speakers/{name}/session")
async def session(socket: WebSocket, name: Name) -> None:
    def begin(backend: Backend, grant: Grant, options: _SessionOptions) -> Hearer:
        policy, trusted = backend.settings, grant.role is Role.FULL
        far = options.far or policy.far
        if not trusted and (far > policy.far or options.cost is not None or options.allow_repeats):
            raise HTTPException(
                403, f"This key cannot use cost, allow_repeats, or a far above {policy.far:g}."
            )
        terms = options.model_dump(exclude={*Opening.model_fields, "far", "adapt"})
        opened = backend.service.session(name, far=far, adapt=options.adapt and policy.adapt, **terms)
        return _Verifying(opened, backend, trusted)

    await converse(socket, _SessionOptions, begin)


@router.websocket("/listen")
async def listen(socket: WebSocket) -> None:
    def begin(backend: Backend, grant: Grant, options: _ListenOptions) -> Hearer:
        if grant.role is not Role.FULL:
            raise HTTPException(403, "This key can only verify. Use the server's full key.")
        far = options.far or backend.settings.far
        listener = backend.service.listener(group=options.group, far=far, cost=options.cost, early=True)
        return _Listening(listener, _turn_event)

    await converse(socket, _ListenOptions, begin)


@router.websocket("/words/{user}/listen")
async def listen_for_words(socket: WebSocket, user: Name) -> None:
    def begin(backend: Backend, grant: Grant, options: _WordOptions) -> Hearer:
        if grant != Grant(Role.FULL):
            raise HTTPException(403, "Words need the server's full key.")
        listener = backend.words.listener(user, **options.model_dump(exclude={*Opening.model_fields}))
        return _Listening(listener, lambda heard: {"event": "word", **vars(heard)})

    await converse(socket, _WordOptions, begin)


def _turn_event(progress: Progress) -> Event:
    return {"event": "turn" if progress.ended else "speaking", **vars(progress.turn)}


@dataclass(frozen=True)
class _Verifying:
    session: Session
    backend: Backend
    trusted: bool

    @property
    def done(self) -> bool:
        return self.session.done

    def hear(self, blocks: Iterable[Samples], *, last: bool) -> Iterable[Event]:
        return map(self._event, (self.session.follow if last else self.session.hear)(blocks))

    def close(self) -> None:
        self.session.close()

    def _event(self, state: State) -> Event:
        if state.decision is None:
            return vars(state)
        self.backend.metrics.count_decision("verify", state.decision.accepted)
        told = {each.name: getattr(state.decision, each.name) for each in fields(Verdict)}
        return vars(state) | ({} if self.trusted else {"decision": told})


class _Listener[Heard](Protocol):
    def feed(self, samples: Samples) -> list[Heard]: ...
    def finish(self) -> list[Heard]: ...


@dataclass(frozen=True)
class _Listening[Heard]:
    listener: _Listener[Heard]
    event: Callable[[Heard], Event]
    done = False

    def hear(self, blocks: Iterable[Samples], *, last: bool) -> Iterable[Event]:
        heard = [each for block in blocks for each in self.listener.feed(block)]
        return map(self.event, heard + (self.listener.finish() if last else []))

    def close(self) -> None:
        """It holds nothing."""
