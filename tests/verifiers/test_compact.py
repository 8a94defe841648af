import numpy as np
from numpy.testing import assert_allclose

from voxkernel.embedders.projection import quantize, unit_length
from voxkernel.embedders.space import VectorSum
from voxkernel.verifiers.cosine import CompactCosine, CosineVerifier
from voxkernel.verifiers.normalized import Normalized, NormalizedObservation
from voxkernel.verifiers.protocol import score_all


def test_it_scores_as_adaptive_s_norm_does_with_the_cohort_in_full(rng):
    rows = unit_length(rng.normal(size=(70, 200)).astype(np.float32))
    sums = [VectorSum(3 * row, 3.0) for row in rows]
    cosine, heard = CosineVerifier(None), [NormalizedObservation(one, None) for one in sums]
    full = Normalized(cosine, "as", 20, sums[10:], sums[10:], np.zeros(60, np.intp))
    compact = CompactCosine(cosine, quantize(rows[10:]), 20)
    expected = score_all(full, [full.enroll(heard[:3]), full.enroll(heard[3:4])], heard[4:10])
    voiceprints = [compact.enroll(heard[2:3], compact.enroll(heard[:2])), compact.enroll(heard[3:4])]
    assert_allclose(score_all(compact, voiceprints, heard[4:10]), expected, atol=0.08)
