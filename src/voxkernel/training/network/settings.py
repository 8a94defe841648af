"""What can be chosen about a speaker network and its training."""

from dataclasses import dataclass, field

from voxkernel.training.augmentation.conditions import Augmentation


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    # The shape.
    planes: tuple[int, ...] = (16, 32, 48)  # channels of the 2-D stages, each of which halves the bands
    width: int = 224  # channels of the 1-D blocks
    blocks: int = 3
    dimensions: int = 192  # of the embedding
    # The examples.
    speakers_per_batch: int = 48  # each gives two crops
    crop_frames: int = 160
    speeds: tuple[float, ...] = (0.85, 0.92, 1.0, 1.08, 1.17)  # a speaker at each counts as another one
    augmentation: Augmentation = field(default_factory=Augmentation)
    # The optimisation.
    steps: int = 5_000
    rate: float = 0.003
    weight_decay: float = 0.1
    margin: float = 0.2
    seed: int = 0
