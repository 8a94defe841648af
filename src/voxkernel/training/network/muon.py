"""The Muon optimiser (Jordan et al., 2024), which steps along the orthogonal factor of the momentum.

PyTorch's own always works in half precision. A processor that emulates that spends nearly as long on the
step as on the gradient.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """For matrices only. A step has the size that Adam's would have at the same rate (Liu et al., 2025)."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": rate})
        self.decay, self.momentum = decay, momentum

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
            average.lerp_(matrix.grad, 1 - self.momentum)
            direction = _orthogonal(matrix.grad.lerp(average, self.momentum))
            matrix.mul_(1 - rate * self.decay).sub_(direction, alpha=0.2 * rate * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values moved near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
