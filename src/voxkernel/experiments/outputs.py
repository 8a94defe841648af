"""A guard for the files that experiments write."""

import os
from collections.abc import Iterable

from voxkernel.errors import BadRequest


def check_not_an_input(
    output: str | os.PathLike[str] | None, inputs: Iterable[str | os.PathLike[str] | None]
) -> None:
    """Refuse an output that would replace another of the same job's files."""
    if output is not None and os.path.realpath(output) in (os.path.realpath(path) for path in inputs if path):
        raise BadRequest(f"{output}: this job uses that file, and would replace it. Choose another output.")
