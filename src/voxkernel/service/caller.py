"""Who is calling, for the audit trail. The command and the server say so; anybody else is a program."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Caller = Literal["python", "command", "api-key", "verify-key"]
CALLER: ContextVar[Caller] = ContextVar("caller", default="python")


@contextmanager
def called_by(caller: Caller) -> Iterator[None]:
    token = CALLER.set(caller)
    try:
        yield
    finally:
        CALLER.reset(token)
