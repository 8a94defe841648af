"""What speaker networks are trained to do. Importing this needs PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SCALE = 24.0  # of the cosines, before the softmax
_TWIN_SCALE = 12.0


class MarginLoss(nn.Module):
    """An additive-margin softmax over all the training speakers (Wang et al., 2018)."""

    def __init__(self, classes: int, dimensions: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(0.01 * torch.randn(classes, dimensions))

    def forward(self, embeddings: Tensor, classes: Tensor, margin: float) -> Tensor:
        cosines = functional.normalize(embeddings) @ functional.normalize(self.centres).T
        cosines[torch.arange(len(classes)), classes] -= margin
        return functional.cross_entropy(_SCALE * cosines, classes)


def twin_loss(embeddings: Tensor) -> Tensor:
    """How badly each row picks out its twin, which is half the batch further on."""
    unit = functional.normalize(embeddings)
    twins = torch.arange(len(unit), device=unit.device).roll(len(unit) // 2)
    return functional.cross_entropy(_TWIN_SCALE * (unit @ unit.T).fill_diagonal_(-10), twins)
