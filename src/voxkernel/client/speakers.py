"""`Service.speakers`, carried out by a server."""

from dataclasses import dataclass

from voxkernel.client.connection import Connection, segment
from voxkernel.service.crosscheck import CrossCheck
from voxkernel.service.groups import Group
from voxkernel.service.speakers import Speaker, SpeakerHistory
from voxkernel.service.trail import Entry


@dataclass(frozen=True)
class Speakers:
    _server: Connection

    def list(
        self,
        *,
        group: str | None = None,
        search: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> tuple[Speaker, ...]:
        """Everybody, or a group, in order of name."""
        return self._server.get(
            tuple[Speaker, ...], "/v1/speakers", group=group, search=search, limit=limit, after=after
        )

    def groups(self) -> tuple[Group, ...]:
        return self._server.get(tuple[Group, ...], "/v1/groups")

    def join(self, name: str, group: str) -> Speaker:
        return self._server.post(Speaker, f"{_path(name)}/join", group=group)

    def leave(self, name: str, group: str) -> Speaker:
        return self._server.post(Speaker, f"{_path(name)}/leave", group=group)

    def show(self, name: str) -> SpeakerHistory:
        return self._server.get(SpeakerHistory, _path(name))

    def audit(
        self, name: str | None = None, *, limit: int = 100, before: int | None = None, verb: str | None = None
    ) -> tuple[Entry, ...]:
        """The latest decisions and changes, oldest first."""
        return self._server.get(
            tuple[Entry, ...], "/v1/audit", name=name, limit=limit, before=before, verb=verb
        )

    def check(self, *, far: float | None = None, group: str | None = None) -> CrossCheck:
        """How often the enrolled match each other, and who."""
        return self._server.get(CrossCheck, "/v1/check", far=far, group=group)

    def delete(self, *names: str, keep_words: bool = False) -> None:
        """Erase these people, one at a time, or none if one is unknown."""
        for name in {self.show(name).name for name in names}:
            self._server.call("DELETE", _path(name), keep_words=keep_words)

    def unlock(self, name: str) -> Speaker:
        return self._server.post(Speaker, f"{_path(name)}/unlock")

    def rollback(self, name: str, *, version: int | None = None, to: int | None = None) -> Speaker:
        """Undo the last update, or all those after version `to`."""
        return self._server.post(Speaker, f"{_path(name)}/rollback", version=version, to=to)


def _path(name: str) -> str:
    return f"/v1/speakers/{segment(name)}"
