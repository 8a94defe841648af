"""What the second-order embedders share: a choice of features, and frames to fit a whitening on."""

import math
from functools import partial

import numpy as np

from voxkernel.arrays import Doubles, Frames, Indices
from voxkernel.embedders.protocol import TrainingFrames
from voxkernel.errors import BadRecipe
from voxkernel.models.ubm import thinned

SAMPLE_FRAMES = 150_000


def check_counts(name: str, counts: tuple[int, ...]) -> None:
    if not 1 <= len(counts) <= 3 or min(counts) < 0 or not any(counts):
        raise ValueError(f"{name} must count the static features and each order of deltas, as [20, 10] does")


def lowest_columns(features: int, counts: tuple[int, ...]) -> Indices:
    """Of the static features and each order of deltas, the last (the energy) and then the lowest cepstra."""
    width, spare = divmod(features, len(counts))
    if spare or max(counts) > width:
        raise BadRecipe(
            f"An embedder asks for {list(counts)} of a front end's {features} features. Give one count for "
            "the static features and one for each order of deltas, none above the number of static features."
        )
    ranked = np.roll(np.arange(width), 1)
    return np.concatenate([order * width + ranked[:count] for order, count in enumerate(counts)])


def sample_frames(data: TrainingFrames) -> Frames:
    """About SAMPLE_FRAMES frames, equally many from each utterance."""
    share = math.ceil(SAMPLE_FRAMES / len(data.loaders))
    return np.concatenate(list(data.each(partial(thinned, limit=share))))


def whitener(covariance: Doubles, *, ridge: float) -> Frames:
    """W (D, D) such that x @ W is near white: scale to unit variance, then the inverse square root."""
    scale = 1 / np.sqrt(np.maximum(np.diag(covariance), 1e-8))
    values, axes = np.linalg.eigh(covariance * scale * scale[:, None])
    return np.asarray(scale[:, None] * (axes / np.sqrt(values + ridge)) @ axes.T, np.float32)
