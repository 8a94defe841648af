"""Tell who is speaking, and which taught word was said.

Each public name is imported when it is first used, so `import voxkernel` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# A public name appears twice: here for type checkers, and in _EXPORTS for the interpreter.
if TYPE_CHECKING:
    from voxkernel.archive import stored as stored
    from voxkernel.audio.recording import Clip as Clip
    from voxkernel.errors import Locked as Locked
    from voxkernel.errors import UnusableAudio as UnusableAudio
    from voxkernel.errors import VoxkernelError as VoxkernelError
    from voxkernel.service.comparison import compare as compare
    from voxkernel.service.decisions import Decision as Decision
    from voxkernel.service.decisions import Identification as Identification
    from voxkernel.service.service import Service as Service
    from voxkernel.service.shortcuts import enroll as enroll
    from voxkernel.service.shortcuts import identify as identify
    from voxkernel.service.shortcuts import verify as verify

_EXPORTS = {
    "archive": ["stored"],
    "audio.recording": ["Clip"],
    "errors": ["Locked", "UnusableAudio", "VoxkernelError"],
    "service.comparison": ["compare"],
    "service.decisions": ["Decision", "Identification"],
    "service.service": ["Service"],
    "service.shortcuts": ["enroll", "identify", "verify"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # so that a misspelt name is still a type error
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'voxkernel' has no attribute {name!r}")
        return getattr(import_module(f"voxkernel.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
