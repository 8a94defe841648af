"""Training an i-vector extractor of 256 x 48 x 200, and extracting with it."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import kaldiio
import numpy as np

from benchmarks import kaldi, kaldi_files, workload
from benchmarks.harness import compare, cpu_seconds
from voxkernel.embedders.ivector import IvectorEmbedder
from voxkernel.models.gmm import Stats, accumulate, top_components
from voxkernel.models.ivector import CentredStats, improve, train_total_variability
from voxkernel.models.ubm import UbmSettings, train_ubm

COMPONENTS, RANK = 256, 200
UTTERANCES, FRAMES = 512, 800  # overlapping cuts of the workload
POSTERIORS = "gmm-global-get-post", "--n=20", "--min-post=0.001", "ubm", "ark:in.ark", "ark:post.ark"


def run():
    frames = np.vstack(workload.utterances())
    utterances = [
        frames[at : at + FRAMES] for at in np.linspace(0, len(frames) - FRAMES, UTTERANCES, dtype=int)
    ]
    loaders = [partial(np.asarray, own) for own in workload.utterances()]
    ubm = train_ubm(loaders, UbmSettings(components=COMPONENTS, iterations=2), np.random.default_rng(0))
    model = train_total_variability([statistics(ubm, utterances)], RANK, iterations=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kaldiio.save_ark(str(folder / "in.ark"), {f"{at:04}": own for at, own in enumerate(utterances)})
        kaldiio.save_ark(str(folder / "one.ark"), {"0000": utterances[0]})
        (folder / "ubm").write_text(kaldi_files.ubm_text(ubm))
        (folder / "text.ie").write_text(kaldi_files.extractor_text(ubm, model))
        kaldi.call(folder, "ivector-extractor-copy", "text.ie", "ie")
        yield extraction(IvectorEmbedder(ubm, model), utterances, folder).noting(workload.seconds(utterances))
        yield training(ubm, model, utterances, folder)


def statistics(ubm, utterances):
    return CentredStats.of(ubm, [accumulate(ubm, frames, second=False) for frames in utterances])


def check_close(found, expected, tolerance):
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert error < tolerance, f"differs by {error:.2%}"


def extraction(embedder, utterances, folder):
    """From frames, one utterance at a time. Kaldi's time to load its model is not counted."""
    call = partial(kaldi.call, folder)

    def extract(features):
        call(
            "ivector-extract",
            "--compute-objf-change=false",
            "ie",
            features,
            "ark,s,cs:post.ark",
            "ark:out.ark",
        )

    def theirs():
        call(*POSTERIORS)
        extract("ark:in.ark")
        return np.array([vector[1:] for _, vector in kaldiio.load_ark(str(folder / "out.ark"))])

    def ours():
        return np.array([embedder.embed(frames) for frames in utterances])

    check = partial(check_close, tolerance=0.01)
    result = compare("i-vector extraction", "Kaldi", theirs, ours, check=check, target=3, repeats=1)
    loading = cpu_seconds(partial(extract, "ark:one.ark")) + kaldi.start_up_seconds(POSTERIORS[0])
    return replace(result, peer_seconds=result.peer_seconds - loading)


def training(ubm, model, utterances, folder):
    """One step of EM, from frames that are each given to their best component.

    Kaldi also re-estimates the UBM's means. Half of the utterances mirror the others about those means,
    which leaves it no reason to move them, so the two results can be compared.
    """
    call, aligned = partial(kaldi.call, folder), []
    for frames in utterances[::2]:
        best = top_components(ubm, frames, 1)[:, 0]
        aligned += [(frames, best), ((2 * ubm.means[best] - frames).astype(np.float32), best)]
    kaldiio.save_ark(str(folder / "in.ark"), {f"{at:04}": frames for at, (frames, _) in enumerate(aligned)})
    lines = (f"{at:04} {' '.join(f'[ {c} 1 ]' for c in best)}\n" for at, (_, best) in enumerate(aligned))
    (folder / "post.txt").write_text("".join(lines))
    call("copy-post", "ark:post.txt", "ark:post.ark")

    def theirs():
        lean = "--update-variances=false", "--compute-auxf=false"
        call("ivector-extractor-acc-stats", *lean, "ie", "ark:in.ark", "ark,s,cs:post.ark", "sums")
        call("ivector-extractor-est", "--num-threads=1", "--gaussian-min-count=1", "ie", "sums", "next.ie")

    def ours():
        identity = np.eye(COMPONENTS, dtype=np.float32)
        stats = [
            Stats(identity[best].sum(axis=0), identity[best].T @ frames, None) for frames, best in aligned
        ]
        return improve(replace(model), [CentredStats.of(ubm, stats)])  # a copy has nothing precomputed

    def check(found, _):
        """By TT', which no rotation of w changes."""
        call("ivector-extractor-copy", "--binary=false", "next.ie", "next.txt")
        both = found.loadings, kaldi_files.read_loadings(folder / "next.txt", ubm)
        rows = (loadings.reshape(-1, RANK)[::10] for loadings in both)
        check_close(*(own @ own.T for own in rows), tolerance=0.01)

    return compare("i-vector training, one step", "Kaldi", theirs, ours, check=check, target=3, repeats=1)
