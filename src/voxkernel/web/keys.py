"""Who may call what."""

import hashlib
import logging
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto

from voxkernel.errors import BadRequest
from voxkernel.service.caller import called_by
from voxkernel.service.groups import clean_group

_ADVISED_LENGTH = 16
_MAKE_ONE = "Make one with: openssl rand -hex 32"

_log = logging.getLogger(__name__)


class Role(Enum):
    FULL = auto()
    VERIFY_ONLY = auto()


@dataclass(frozen=True)
class Grant:
    """What one key may do, and to whom."""

    role: Role
    group: str | None = None  # None is everybody

    def acting(self) -> AbstractContextManager[None]:
        """Inside it, the service records this caller, and shows it nobody outside its group."""
        return called_by("api-key" if self.role is Role.FULL else "verify-key", self.group)


class Keys:
    """Only digests are kept, so no key can reach a log, and the time of a look-up tells nothing of one.

    `of_groups` and `verify_only_of_groups` are lists such as "acme:KEY,globex:KEY".
    """

    def __init__(
        self, full: str, verify_only: str | None = None, of_groups: str = "", verify_only_of_groups: str = ""
    ) -> None:
        self._grants: dict[bytes, Grant] = {}
        self._add(full, Grant(Role.FULL), "VOXKERNEL_API_KEY")
        if verify_only is not None:
            self._add(verify_only, Grant(Role.VERIFY_ONLY), "VOXKERNEL_VERIFY_KEY")
        self._add_list(of_groups, Role.FULL, "VOXKERNEL_GROUP_KEYS")
        self._add_list(verify_only_of_groups, Role.VERIFY_ONLY, "VOXKERNEL_GROUP_VERIFY_KEYS")

    def grant_of(self, key: str) -> Grant | None:
        return self._grants.get(_digest(key))

    def _add_list(self, text: str, role: Role, variable: str) -> None:
        entries = filter(None, map(str.strip, text.replace("\n", ",").split(",")))
        for number, entry in enumerate(entries, 1):
            label, parts = f"Entry {number} of {variable}", entry.split(":")
            try:
                group, key = parts
                grant = Grant(role, clean_group(group))
            except ValueError, BadRequest:  # whose messages may hold a key
                raise BadRequest(f"{label} is not GROUP:KEY. Part the entries with commas.") from None
            self._add(key, grant, label)

    def _add(self, key: str, grant: Grant, label: str) -> None:
        key = key.strip()
        if not (key and key.isascii() and key.isprintable()):
            raise BadRequest(f"{label} must be printable ASCII, to fit in a header. {_MAKE_ONE}")
        if self.grant_of(key):
            raise BadRequest(f"{label} must differ from every other key. {_MAKE_ONE}")
        if len(key) < _ADVISED_LENGTH:
            _log.warning("%s is short enough to guess. %s", label, _MAKE_ONE)
        self._grants[_digest(key)] = grant


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.strip().encode(errors="surrogatepass")).digest()
