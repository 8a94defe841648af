"""Who is calling, and whom they may see. The command and the server say so; anybody else is a program."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Caller = Literal["python", "command", "api-key", "verify-key"]
CALLER: ContextVar[Caller] = ContextVar("caller", default="python")
# To a caller who is limited to a group, the store holds nobody else.
LIMIT: ContextVar[str | None] = ContextVar("limit", default=None)


@contextmanager
def called_by(caller: Caller, limit: str | None = None) -> Iterator[None]:
    with CALLER.set(caller), LIMIT.set(limit):
        yield
