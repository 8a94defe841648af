import numpy as np
import pytest

from voxkernel.embedders.projection import unit_length
from voxkernel.passphrase.averaging import Templates, Trace
from voxkernel.passphrase.views import ViewSettings


@pytest.mark.parametrize("frames", [1, 2, 60])
def test_a_view_ignores_loudness_at_any_length(frames, rng):
    view, bands = (
        ViewSettings(cepstra=8, deltas=3, smoothing=4, mean_share=0.4),
        rng.normal(size=(frames, 20)),
    )
    assert view.cepstra_of(bands)[0].shape == ((frames + 1) // 2, 11)
    assert view.cepstra_of(bands + 9)[0] == pytest.approx(view.cepstra_of(bands)[0], abs=1e-4)


def test_more_takes_raise_neither_an_impostors_score_nor_the_size(rng):
    phrase, own, other = rng.normal(size=(3, 20, 60))

    def takes(voice, count):
        rows = (np.sort(np.r_[np.arange(20), rng.integers(20, size=5)]) for _ in range(count))
        noisy = ((phrase + 0.7 * voice)[at] + rng.normal(size=(25, 60)) for at in rows)
        return [Trace(unit_length(frames).astype(np.float32), 1.0) for frames in noisy]

    few = Templates.of(takes(own, 3))
    many = few.with_takes(takes(own, 40))
    assert [each.shape for each in many.sums] == [each.shape for each in few.sums]
    owner, impostor = takes(own, 40), takes(other, 40)
    gap = few.score(owner).mean() - few.score(impostor).mean()
    assert abs(many.score(impostor).mean() - few.score(impostor).mean()) < 0.1 * gap
