"""Every verb through Python, the command and HTTP, at its usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import partial
from pathlib import Path

import voxkernel
from benchmarks import jobs
from tools.own_server import Client, serving

SCALES = 1, 10
HEADER = "verb", "size at 1x", "Python ms", "MB", "command ms", "MB", "HTTP ms", "server MB"
# A child's peak memory starts from its parent's, so a small parent must start it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(seconds, peak * (1 if sys.platform == "darwin" else 1024))
sys.exit(status not in (0, 1))
"""


def table():
    """The header, and a row for each job. A cell is the figure at 1x, then at 10x."""
    with tempfile.TemporaryDirectory() as name:
        folder, store = Path(name), Path(name, "store.db")
        with voxkernel.Service(store) as service, serving(store, subprocess.DEVNULL) as (server, port):

            def each(label, measure, scale):
                groups = (group(folder / f"{label}-{scale}", scale, service) for group in jobs.GROUPS)
                return {(job.name, job.size): measure(job) for group in groups for job in group}

            ways = {
                "time": lambda job: (_seconds(job.python), None),
                "memory": lambda job: (None, _allocated(job.python)),
                "command": partial(_command, store),
                "http": partial(_http, server, port),
            }
            for warm in "time", "http":
                each(f"warm-{warm}", ways[warm], 1)
            found = {way: [each(way, measure, scale) for scale in SCALES] for way, measure in ways.items()}
    columns = [("time", 0), ("memory", 1), ("command", 0), ("command", 1), ("http", 0), ("http", 1)]
    return HEADER, [
        (*job, *(_cell([run[job][at] for run in found[way]], (1e3, 1e-6)[at]) for way, at in columns))
        for job in found["time"][0]
    ]


def _cell(values, unit):
    return " / ".join(f"{value * unit:,.0f}" for value in values if value is not None)


def _seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _allocated(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _command(store, job):
    words = [sys.executable, "-Sc", _LAUNCHER, sys.executable, "-m", "voxkernel", *map(str, job.command)]
    done = subprocess.run(words, env={**os.environ, "VOXKERNEL_STORE": str(store)}, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return tuple(map(float, done.stdout.split()))


def _http(server, port, job):
    if not job.requests:
        return None, None
    bodies = [(path, [file.read_bytes() for file in files]) for path, files in job.requests]
    with closing(Client(port)) as client:
        start = time.perf_counter()
        answers = [client.post(path, *audio) for path, audio in bodies]
        seconds = time.perf_counter() - start
    assert all(status == 200 for status, _ in answers), answers
    return seconds, server.memory_info().rss
