"""Tell who is speaking, and which taught word was said.

Each public name is imported when it is first used, so `import voxkernel` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# A public name appears twice: here for type checkers, and in _EXPORTS for the interpreter.
if TYPE_CHECKING:
    from voxkernel.archive import stored as stored
    from voxkernel.audio.microphone import Microphone as Microphone
    from voxkernel.audio.recording import Clip as Clip
    from voxkernel.client.client import Client as Client
    from voxkernel.errors import Forbidden as Forbidden
    from voxkernel.errors import Locked as Locked
    from voxkernel.errors import ServerError as ServerError
    from voxkernel.errors import UnusableAudio as UnusableAudio
    from voxkernel.errors import VoxkernelError as VoxkernelError
    from voxkernel.experiments.evaluation import evaluate as evaluate
    from voxkernel.experiments.evaluation import evaluate_systems as evaluate_systems
    from voxkernel.experiments.features import export_features as export_features
    from voxkernel.experiments.fusion import fuse as fuse
    from voxkernel.experiments.recalibration import calibrate as calibrate
    from voxkernel.experiments.recalibration import reset_calibration as reset_calibration
    from voxkernel.experiments.trials import score as score
    from voxkernel.frontend.pipeline import FrontEnd as FrontEnd
    from voxkernel.kernels.dtw import DtwKernel as DtwKernel
    from voxkernel.service.decisions import Decision as Decision
    from voxkernel.service.decisions import Identification as Identification
    from voxkernel.service.decisions import compare as compare
    from voxkernel.service.service import Service as Service
    from voxkernel.service.sessions import Session as Session
    from voxkernel.service.sessions import State as State
    from voxkernel.service.turns import Timeline as Timeline
    from voxkernel.service.turns import Turn as Turn
    from voxkernel.service.verbs import adapt as adapt
    from voxkernel.service.verbs import challenge as challenge
    from voxkernel.service.verbs import enroll as enroll
    from voxkernel.service.verbs import enroll_all as enroll_all
    from voxkernel.service.verbs import identify as identify
    from voxkernel.service.verbs import listen as listen
    from voxkernel.service.verbs import timeline as timeline
    from voxkernel.service.verbs import verify as verify
    from voxkernel.service.words import Words as Words
    from voxkernel.system.model import Model as Model
    from voxkernel.system.model import load_model as load_model
    from voxkernel.training.network.run import train_network as train_network
    from voxkernel.training.recipes import load_recipe as load_recipe
    from voxkernel.training.recipes import recipe_names as recipe_names
    from voxkernel.training.setup.run import setup as setup
    from voxkernel.training.train import train as train
    from voxkernel.words.actions import Program as Program
    from voxkernel.words.actions import Webhook as Webhook

_EXPORTS = {
    "archive": ["stored"],
    "audio.recording": ["Clip"],
    "client.client": ["Client"],
    "words.actions": ["Program", "Webhook"],
    "errors": ["Forbidden", "Locked", "ServerError", "UnusableAudio", "VoxkernelError"],
    "experiments.recalibration": ["calibrate", "reset_calibration"],
    "experiments.trials": ["score"],
    "experiments.evaluation": ["evaluate", "evaluate_systems"],
    "experiments.fusion": ["fuse"],
    "experiments.features": ["export_features"],
    "frontend.pipeline": ["FrontEnd"],
    "kernels.dtw": ["DtwKernel"],
    "training.recipes": ["load_recipe", "recipe_names"],
    "system.model": ["Model", "load_model"],
    "training.network.run": ["train_network"],
    "training.setup.run": ["setup"],
    "training.train": ["train"],
    "service.decisions": ["Decision", "Identification", "compare"],
    "service.service": ["Service"],
    "service.verbs": [
        "listen",
        "adapt",
        "challenge",
        "enroll",
        "enroll_all",
        "identify",
        "timeline",
        "verify",
    ],
    "service.sessions": ["Session", "State"],
    "service.turns": ["Timeline", "Turn"],
    "service.words": ["Words"],
    "audio.microphone": ["Microphone"],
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
