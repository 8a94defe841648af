"""Timing a peer and voxkernel side by side."""

import resource
import time
from dataclasses import dataclass, replace
from functools import cache

import numpy as np


class Skip(Exception):
    """The rest of a stage cannot run here; the message says what is missing."""


@dataclass(frozen=True)
class Result:
    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float  # the least ratio that is good enough
    note: str = ""

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    @property
    def met(self):
        return self.ratio >= self.target

    def noting(self, audio_seconds, flops=None):
        """With voxkernel's speed in times real time, and as a share of the GEMM rate."""
        share = f", {flops / self.seconds / gemm_rate():.0%} of GEMM" if flops else ""
        return replace(self, note=f"{audio_seconds / self.seconds:,.0f}x real time{share}")


def compare(work, peer, theirs, ours, *, check, target, repeats=5):
    """Call `check(ours(), theirs())`, which raises if they differ, then time both in turn; keep the best."""
    check(ours(), theirs())
    rounds = [(cpu_seconds(theirs), cpu_seconds(ours)) for _ in range(repeats)]
    return Result(work, peer, *map(min, zip(*rounds, strict=True)), target)


def cpu_seconds(function):
    """The CPU time of one call, with that of any process it runs."""
    start = _cpu_clock()
    function()
    return _cpu_clock() - start


@cache
def gemm_rate():
    """Floating-point operations a second in a large float32 matrix product."""
    square = np.ones((1024, 1024), np.float32)
    return 2 * 1024**3 / min(cpu_seconds(lambda: square @ square) for _ in range(8))


def _cpu_clock():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
