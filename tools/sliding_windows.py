"""The usual diarisation, as a baseline: embed sliding windows, and cluster them by their cosines."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from voxkernel.frontend.runs import bridge, find_runs
from voxkernel.frontend.speech import speech_pieces
from voxkernel.verifiers.cosine import vector_sum_of

WINDOW, HOP = 150, 75  # frames, as in Kaldi's recipes
_LEAST = 25  # frames of speech in a window


class SlidingWindows:
    """It has voxkernel's speech detector, network and back end."""

    def __init__(self, system, audio):
        self.spans, vectors, first = [], [], 0
        for speech in speech_pieces(audio, min_seconds=0):
            for start, stop in find_runs(bridge(speech.mask, 100)):
                starts = range(start, max(stop - WINDOW + HOP, start + 1), HOP)
                edges = [start - 10, *(at + (WINDOW - HOP) // 2 for at in starts[1:]), stop + 10]
                for number, at in enumerate(starts):
                    window = speech.cut(at, min(at + WINDOW, stop))
                    if window.mask.sum() >= _LEAST:
                        [part] = system.extractor.verifier.observe(window).parts.values()
                        vectors.append(vector_sum_of(part).mean)
                        self.spans.append(((first + edges[number]) / 100, (first + edges[number + 1]) / 100))
            first += round(speech.recording.seconds * 100)
        self._tree = linkage(vectors - np.mean(vectors, axis=0), "average", "cosine")

    def turns(self, distance):
        """(start, end, cluster), where clusters have joined up to this cosine distance."""
        clusters = fcluster(self._tree, distance, "distance")
        return [(*span, int(cluster)) for span, cluster in zip(self.spans, clusters, strict=True)]
