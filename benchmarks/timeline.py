"""Who speaks when, against sliding windows and clustering on the same network."""

from tempfile import TemporaryDirectory

import numpy as np

import voxkernel
from benchmarks.harness import Skip, compare
from benchmarks.workload import folder
from tools.meetings import RATE, Meetings
from tools.sliding_windows import SlidingWindows


def run():
    if not (folder() / "manifest.csv").is_file():
        raise Skip("meetings are made from a corpus: set BENCH_SPEECH to a folder with a manifest.csv")
    from tools.measure_timeline import DISTANCES, errors

    meeting = Meetings(folder(), np.random.default_rng(0), least_files=8).draw(6, 60)
    audio = meeting.samples, RATE

    def check(ours, theirs):
        best = min(errors(meeting, theirs.turns(distance))[1:].sum() for distance in DISTANCES)
        assert errors(meeting, [(turn.start, turn.end, turn.speaker) for turn in ours])[1:].sum() < best

    with TemporaryDirectory() as empty, voxkernel.Service(f"{empty}/store.db") as service:
        yield compare(
            "a meeting's turns",
            "sliding windows and clustering",
            lambda: SlidingWindows(service.model.system(), audio),
            lambda: service.timeline(audio),
            check=check,
            target=2,
            repeats=3,
        ).noting(len(meeting.samples) / RATE)
