"""What an operator decides. The command reads the defaults without loading FastAPI."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    far: float = 0.001  # unless a call names its own; a verify-only key cannot go above it
    adapt: bool = True  # whether `verify` may learn from a recording that passes the gate
    max_megabytes: int = 64  # of one request's body
    max_seconds: int = 600  # of all the audio in one request
    max_queue: int = 64  # requests in progress, from their first byte to their answer
    upload_seconds: float = 120  # for a body to arrive
    jobs: int | None = None  # recordings scored at once; None is one for each core
