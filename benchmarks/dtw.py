"""DTW between all pairs of 120 word-sized sequences of cepstra."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from benchmarks import workload
from benchmarks.harness import compare, gemm_rate
from voxkernel.models.dtw import TemplateBank

SEQUENCES = 120
FRAMES = (40, 80)
FEATURES = 13


def run():
    from dtaidistance import dtw_ndim

    frames = np.concatenate(workload.utterances())[:, :FEATURES]
    ends = np.cumsum(np.random.default_rng(0).integers(*FRAMES, SEQUENCES))
    ours = [np.ascontiguousarray(piece) for piece in np.split(frames, ends)[:-1]]
    theirs = [piece.astype(np.float64) for piece in ours]

    def check(table, peer_table):
        """The peer adds squared costs and counts a diagonal step once: the same cells, another sum."""
        assert_allclose(table[0, 1:4], [plain(theirs[0], other) for other in theirs[1:4]], rtol=1e-4)
        assert peer_table.shape == table.shape and np.isfinite(peer_table).all()

    result = compare(
        "DTW, all pairs",
        "dtaidistance (C)",
        lambda: dtw_ndim.distance_matrix_fast(theirs, parallel=False),
        lambda: TemplateBank(ours).pairwise(),
        check=check,
        target=4,
    )
    pairs = SEQUENCES * (SEQUENCES - 1) / 2
    flops = pairs * np.mean([len(each) for each in ours]) ** 2 * 2 * (FEATURES + 2)
    share = flops / result.seconds / gemm_rate()
    yield replace(result, note=f"{pairs / result.seconds:,.0f} pairs a second, {share:.0%} of GEMM")


def plain(a, b):
    costs = np.linalg.norm(a[:, None] - b, axis=2)
    table = np.pad(costs, (1, 0), constant_values=np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(costs.shape):
        table[i + 1, j + 1] += min(table[i, j] + costs[i, j], table[i, j + 1], table[i + 1, j])
    return table[-1, -1] / (len(a) + len(b))
