"""The statistics of a 512 x 48 mixture, and training one."""

import tempfile
import warnings
from dataclasses import replace
from functools import partial, reduce
from operator import add
from pathlib import Path

import kaldiio
import numpy as np

from benchmarks import kaldi, kaldi_files, workload
from benchmarks.harness import Result, compare, cpu_seconds
from voxkernel.models.gmm import Stats, accumulate, log_likelihoods
from voxkernel.models.ubm import UbmSettings, train_ubm

COMPONENTS = 512
PEER_ITERATIONS = 10


def run():
    utterances = workload.utterances()
    gmm, seconds = train(utterances, iterations=2), workload.seconds(utterances)
    flops = 100 * seconds * 2 * COMPONENTS * (2 * gmm.means.shape[1] + 1)
    yield against_scikit_learn(gmm, utterances, "float64", target=5).noting(seconds, flops)
    yield against_scikit_learn(gmm, utterances, "float32", target=5).noting(seconds, flops)
    yield training(utterances)
    with tempfile.TemporaryDirectory() as folder:
        yield against_kaldi(gmm, utterances, Path(folder)).noting(seconds, flops)


def train(utterances, iterations):
    loaders = [partial(np.asarray, frames) for frames in utterances]
    settings = UbmSettings(components=COMPONENTS, iterations=iterations)
    return train_ubm(loaders, settings, np.random.default_rng(0))


def statistics(gmm, utterances):
    return reduce(add, (accumulate(gmm, frames) for frames in utterances))


def check_statistics(found, expected, tolerance=1e-3):
    for name in "count", "first", "second":
        ours, theirs = getattr(found, name), getattr(expected, name)
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        assert error < tolerance, f"{name} differs by {error:.2%}"


def against_scikit_learn(gmm, utterances, dtype, target):
    from sklearn.mixture import GaussianMixture

    peer = GaussianMixture(COMPONENTS, covariance_type="diag")
    peer.weights_, peer.means_ = gmm.weights.astype(dtype), gmm.means.astype(dtype)
    peer.precisions_cholesky_ = (gmm.variances**-0.5).astype(dtype)
    converted = [frames.astype(dtype) for frames in utterances]

    def one(frames):
        posteriors = peer.predict_proba(frames)
        return Stats(posteriors.sum(axis=0), posteriors.T @ frames, posteriors.T @ frames**2)

    def theirs():
        return reduce(add, map(one, converted))

    ours = partial(statistics, gmm, utterances)
    name = f"scikit-learn, {dtype}"
    return compare("GMM statistics", name, theirs, ours, check=check_statistics, target=target, repeats=3)


def training(utterances):
    """The peer's ten iterations, against as many of ours as reach its likelihood."""
    from sklearn.mixture import GaussianMixture

    frames = np.vstack(utterances)
    peer = GaussianMixture(
        COMPONENTS, covariance_type="diag", max_iter=PEER_ITERATIONS, reg_covar=1e-3, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        peer_seconds = cpu_seconds(lambda: peer.fit(frames))
    goal = peer.score(frames)
    for iterations in range(PEER_ITERATIONS // 2, 4 * PEER_ITERATIONS, 2):
        if (reached := log_likelihoods(train(utterances, iterations), frames).mean()) >= goal:
            seconds = min(cpu_seconds(partial(train, utterances, iterations)) for _ in range(2))
            note = f"log-likelihood {reached:.2f} against {goal:.2f}"
            return Result("UBM training", "scikit-learn, float32", peer_seconds, seconds, 5, note)
    raise AssertionError(f"the likelihood stops at {reached:.2f}, short of scikit-learn's {goal:.2f}")


def against_kaldi(gmm, utterances, folder):
    (folder / "text.ubm").write_text(kaldi_files.ubm_text(gmm))
    kaldiio.save_ark(str(folder / "in.ark"), {str(i): frames for i, frames in enumerate(utterances)})
    call = partial(kaldi.call, folder)
    call("gmm-global-copy", "text.ubm", "ubm")

    def theirs():
        call("gmm-gselect", "--n=30", "ubm", "ark:in.ark", "ark:best.ark")
        call("gmm-global-acc-stats", "--gselect=ark:best.ark", "ubm", "ark:in.ark", "sums")

    def check(found, _):
        call("gmm-global-sum-accs", "--binary=false", "text.sums", "sums")
        parts = kaldi_files.arrays(folder / "text.sums")
        count, first, second = (part.reshape(COMPONENTS, -1) for part in parts)
        # Kaldi misplaces a frame whose first and last selected Gaussians are 29 apart: 1 in 500.
        check_statistics(found, Stats(count[:, 0], first, second), tolerance=3e-3)

    ours = partial(statistics, gmm, utterances)
    result = compare("GMM statistics", "Kaldi, 30 selected", theirs, ours, check=check, target=4, repeats=3)
    start_up = sum(map(kaldi.start_up_seconds, ["gmm-gselect", "gmm-global-acc-stats"]))
    return replace(result, peer_seconds=result.peer_seconds - start_up)
