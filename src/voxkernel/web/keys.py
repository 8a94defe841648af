"""Who may call what."""

import hashlib
import hmac
import logging
from enum import Enum, auto

from voxkernel.errors import BadRequest

_ADVISED_LENGTH = 16
_MAKE_ONE = "Make one with: openssl rand -hex 32"

_log = logging.getLogger(__name__)


class Role(Enum):
    FULL = auto()
    VERIFY_ONLY = auto()


class Keys:
    """Only digests are kept, so no key can reach a log, and comparing them does not show a key's length."""

    def __init__(self, full: str, verify_only: str | None = None) -> None:
        self._digests = {Role.FULL: _digest(_checked(full, "VOXKERNEL_API_KEY"))}
        if verify_only is not None:
            self._digests[Role.VERIFY_ONLY] = _digest(_checked(verify_only, "VOXKERNEL_VERIFY_KEY"))
        if len(set(self._digests.values())) < len(self._digests):
            raise BadRequest(f"VOXKERNEL_VERIFY_KEY must differ from VOXKERNEL_API_KEY. {_MAKE_ONE}")

    def role_of(self, authorization: str) -> Role | None:
        scheme, _, key = authorization.partition(" ")
        given = _digest(key.strip())
        matches = [role for role, digest in self._digests.items() if hmac.compare_digest(given, digest)]
        return matches[0] if matches and scheme.lower() == "bearer" else None


def _checked(key: str, variable: str) -> str:
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise BadRequest(f"{variable} must be printable ASCII, to fit in a header. {_MAKE_ONE}")
    if len(key) < _ADVISED_LENGTH:
        _log.warning("%s is short enough to guess. %s", variable, _MAKE_ONE)
    return key


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
