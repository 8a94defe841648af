"""Teaching a time-delay network to tell speakers apart: an additive-margin softmax, and AdamW."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxkernel.arrays import Floats, Indices, Vectors
from voxkernel.models.tdnn import BatchNorm, Layer, backward, forward, pool, pool_gradient

LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.3
MARGIN = 0.15
COSINE_SCALE = 20.0
BOTTLENECK = 128
DROPOUT = 0.1  # of the pooled statistics


@dataclass(frozen=True, eq=False)
class Classifier:
    """The layers, and the head that only training needs."""

    layers: Sequence[Layer]
    bottleneck: Vectors  # (2 * units, BOTTLENECK)
    centres: Vectors  # (speakers, BOTTLENECK)

    @classmethod
    def random(
        cls, features: int, shapes: Sequence[tuple[int, int, int]], speakers: int, rng: np.random.Generator
    ) -> "Classifier":
        """`shapes` holds each layer's context, stride and units."""

        def matrix(rows: int, columns: int) -> Vectors:
            return np.asarray(rng.standard_normal((rows, columns)) / np.sqrt(rows), np.float32)

        layers = []
        for context, stride, units in shapes:
            layers.append(Layer(context, stride, matrix(context * features, units), np.zeros(units, "f")))
            features = units
        return cls(layers, matrix(2 * features, BOTTLENECK), matrix(BOTTLENECK, speakers).T / np.float32(2))

    @property
    def parameters(self) -> list[Floats]:
        own = [array for layer in self.layers for array in (layer.weights, layer.bias)]
        return [*own, self.bottleneck, self.centres]

    def loss(
        self, batch: Floats, speakers: Indices, margin: float, rng: np.random.Generator
    ) -> tuple[float, list[Floats]]:
        """The mean cross-entropy, and its gradient for each of `parameters`."""
        passes = forward(self.layers, batch)
        pooled = pool(passes[-1].output)
        norm, kept = BatchNorm(pooled.copy()), rng.random(pooled.shape) > DROPOUT
        statistics = norm.rows * kept
        loss, of_points, of_centres = _margin_loss(
            statistics @ self.bottleneck, self.centres, speakers, margin
        )
        of_pooled = norm.backward(of_points @ self.bottleneck.T * kept)
        of_layers = backward(passes, pool_gradient(passes[-1].output, pooled, of_pooled))
        return loss, [*of_layers, statistics.T @ of_points, of_centres]


class Trainer:
    """Changes a classifier in place over `steps` batches; the rate warms up, holds, then falls to zero."""

    def __init__(self, classifier: Classifier, steps: int, rng: np.random.Generator) -> None:
        self._classifier, self._steps, self._rng, self._done = classifier, steps, rng, 0
        self._moments = [np.zeros((2, *array.shape), np.float32) for array in classifier.parameters]

    def step(self, batch: Floats, speakers: Indices) -> float:
        """Learn from one batch, and return its loss."""
        self._done += 1
        share = self._done / (self._steps + 1)
        rate = LEARNING_RATE * min(share / 0.05, 1, (1 - share) / 0.7)
        loss, gradients = self._classifier.loss(batch, speakers, MARGIN * min(1, 3 * share), self._rng)
        for array, gradient, (mean, square) in zip(
            self._classifier.parameters, gradients, self._moments, strict=True
        ):
            gradient += 1e-12  # keeps the moments of idle weights from turning denormal, which is slow
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            if array.ndim > 1:
                array *= 1 - rate * WEIGHT_DECAY
            array -= rate * (1 - 0.99**self._done) ** 0.5 * mean / (np.sqrt(square) + 1e-9)
        return loss


def _margin_loss(
    points: Floats, centres: Floats, speakers: Indices, margin: float
) -> tuple[float, Floats, Floats]:
    """AM-softmax (Wang et al. 2018), and its gradients for the points and the centres."""
    lengths = [np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12 for rows in (points, centres)]
    points, centres = points / lengths[0], centres / lengths[1]
    own = np.arange(len(speakers)), speakers
    cosines = points @ centres.T
    cosines[own] -= margin
    shares = np.exp(COSINE_SCALE * (cosines - cosines.max(axis=1, keepdims=True)))
    shares /= shares.sum(axis=1, keepdims=True)
    loss = -float(np.log(shares[own]).mean())
    shares[own] -= 1
    shares *= COSINE_SCALE / len(speakers)
    return (
        loss,
        _across(shares @ centres, points) / lengths[0],
        _across(shares.T @ points, centres) / lengths[1],
    )


def _across(gradient: Floats, directions: Floats) -> Floats:
    """The part of each row that turns its unit vector."""
    return np.asarray(gradient - directions * np.sum(gradient * directions, axis=1, keepdims=True))
