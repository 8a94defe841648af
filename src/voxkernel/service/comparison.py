"""One recording against one voice. Nothing here needs a store."""

import numpy as np

from voxkernel.audio.recording import Audio
from voxkernel.recipes.model import ModelSource, load_model
from voxkernel.scoring.metrics import Cost
from voxkernel.service.compiling import announce_compiling
from voxkernel.service.decisions import Decision, chosen_cost
from voxkernel.verifiers.system import DEFAULT_FAR

ONE_PAIR = np.zeros((1, 2), np.intp)


def compare(
    first: Audio,
    second: Audio,
    *,
    far: float = DEFAULT_FAR,
    cost: Cost | str | None = None,
    model: ModelSource = None,
) -> Decision:
    """Is it the same speaker in both? The score is that of enrolling `first` and verifying `second`."""
    announce_compiling()
    cost, model = chosen_cost(cost), load_model(model)
    system = model.system()
    voiceprint, heard = system.enroll([system.observe(first)]), system.observe(second, lazily=True)
    rows = system.decide([voiceprint], [heard], ONE_PAIR, far=far, cost=cost)
    return Decision.of(rows, 0, heard, name=None, model=model.name)
