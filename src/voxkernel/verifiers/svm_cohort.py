"""An SVM's cohort in a byte for each entry. It is only ever scored, so it needs less than a voiceprint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxkernel.archive import stored
from voxkernel.arrays import Doubles
from voxkernel.embedders.space import VectorSum
from voxkernel.models.rounding import Rounded, rounded
from voxkernel.verifiers.normalized import Normalized
from voxkernel.verifiers.svm import SvmVerifier, SvmVoiceprint

_BITS = 8


@stored("rounded-observations")
@dataclass(frozen=True, eq=False)
class RoundedObservations(Sequence[VectorSum]):
    vectors: Rounded

    def __len__(self) -> int:
        return len(self.vectors.planes)

    def __getitem__(self, at: Any) -> Any:
        return VectorSum(self.vectors.rows[at], 1.0)


@stored("rounded-svms")
@dataclass(frozen=True, eq=False)
class RoundedSvms(Sequence[SvmVoiceprint]):
    targets: RoundedObservations | None  # a linear SVM's is folded into its weights
    weights: Rounded
    own: Doubles
    bias: Doubles

    def __len__(self) -> int:
        return len(self.bias)

    def __getitem__(self, at: Any) -> Any:
        target = self.targets[at] if self.targets else VectorSum(np.zeros(0, np.float32), 1.0)
        return SvmVoiceprint(target, self.weights.rows[at], float(self.own[at]), float(self.bias[at]))


def with_rounded_cohort(verifier: Normalized) -> Normalized:
    """The same, but smaller if it is around an SVM."""
    if not isinstance(verifier.inner, SvmVerifier):
        return verifier
    members = verifier.voiceprints
    targets = RoundedObservations(rounded(np.array([one.target.mean for one in members]), _BITS))
    voiceprints = RoundedSvms(
        None if verifier.inner.folds else targets,
        rounded(np.array([one.weights for one in members]), _BITS),
        np.array([one.own for one in members]),
        np.array([one.bias for one in members]),
    )
    return replace(verifier, voiceprints=voiceprints, observations=targets if verifier.observations else ())
