"""What an operator decides. The command reads the defaults without loading FastAPI."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    far: float = 0.001  # unless a call names its own; a verify-only key cannot go above it
    adapt: bool = True  # whether `verify` may learn from a recording that passes the gate
    max_megabytes: int = 64  # of one request's body
    max_seconds: int = 600  # of all the audio in one request
    meeting_seconds: int = 4 * 3600  # of the audio in a timeline
    max_queue: int = 64  # requests in progress, from their first byte to their answer
    upload_seconds: float = 120  # for a body to arrive
    max_sessions: int = 100  # live sockets at once
    idle_seconds: float = 30  # a live socket that sends nothing for so long is closed
    session_seconds: float = 4 * 3600  # the longest that one may stay open
    jobs: int | None = None  # recordings scored at once; None is one for each core
