import numpy as np
from numpy.testing import assert_allclose

from voxkernel.embedders.projection import unit_length
from voxkernel.models.quantized import quantize
from voxkernel.verifiers.compact import CompactCosine
from voxkernel.verifiers.normalized import Normalized, NormalizedObservation
from voxkernel.verifiers.protocol import score_all
from voxkernel.verifiers.vector import CosineVerifier, VectorSum


def test_it_scores_as_adaptive_s_norm_does_with_the_cohort_in_full(rng):
    rows = unit_length(rng.normal(size=(70, 200)).astype(np.float32))
    sums = [VectorSum(3 * row, 3.0) for row in rows]
    cosine, heard = CosineVerifier(None), [NormalizedObservation(one, None) for one in sums]
    full = Normalized(cosine, "as", 20, sums[10:], sums[10:], np.zeros(60, np.intp))
    compact = CompactCosine(cosine, quantize(rows[10:]), 20)
    expected = score_all(full, [full.enroll(heard[:3]), full.enroll(heard[3:4])], heard[4:10])
    voiceprints = [compact.enroll(sums[2:3], compact.enroll(sums[:2])), compact.enroll(sums[3:4])]
    assert_allclose(score_all(compact, voiceprints, sums[4:10]), expected, atol=0.08)


def test_a_sketch_scores_nearly_as_its_voiceprint_does(rng):
    rows = unit_length(rng.normal(size=(70, 4001)).astype(np.float32))
    sums = [VectorSum(3 * row, 3.0) for row in rows]
    compact = CompactCosine(CosineVerifier(None), quantize(rows[10:]), 20)
    voiceprints = [compact.enroll(sums[n : n + 2]) for n in range(5)]
    rough = score_all(compact, [compact.sketch(one) for one in voiceprints], sums[:10])
    assert_allclose(rough, score_all(compact, voiceprints, sums[:10]), atol=0.1)
