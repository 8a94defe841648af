"""Print the server's throughput, latency and memory, as the table in docs/http.md.

python -m tools.load_test [--seconds 300] [--enrolled 10000] [--clients 8]

It starts its own server on loopback, with the default settings and a SQLite store that is thrown away.
The store holds copies of the example voices' voiceprints; each copy is read and scored on its own.
Each verification is by the owner, of the next name in turn. The exit status is 1 if any request failed.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tools.own_server import Client, serving, wav
from tools.voices import VOICES
from voxkernel import Service
from voxkernel.store import schema

MOST_SECONDS, MOST_ENROLLED, MOST_CLIENTS = 3600, 100_000, 64
MOST_REQUESTS = 1_000_000
MEMORY_READINGS = 5


@dataclass(frozen=True)
class Run:
    latencies: list[float]
    failed: int
    seconds: float
    cpu_seconds: float  # of the server
    megabytes: list[float]  # its resident memory, at equal intervals

    def row(self, title):
        count = len(self.latencies)
        median, slow = 1000 * np.percentile(self.latencies, [50, 99])
        return (
            f"| {title} | {count:,} | {self.failed} | {count / self.seconds:.1f} | {median:.0f} ms "
            f"| {slow:.0f} ms | {1000 * self.cpu_seconds / count:.0f} ms |"
        )


def fill(path, enrolled):
    """Person number n, from 0, has the voice VOICES[n % 3]."""
    with Service(path) as service:
        for number, voice in enumerate(VOICES):
            service.enroll(str(number), [wav(voice, clip) for clip in (1, 2, 3)])
        with service.store.writing() as connection:
            people, versions, voices = (
                connection.execute(table.select()).mappings().all()
                for table in (schema.profiles, schema.versions, schema.voices)
            )
            copies = [(n, n % len(VOICES), n + 1) for n in range(len(VOICES), enrolled)]
            rows = [{**people[of], "id": key, "name": str(n)} for n, of, key in copies]
            connection.execute(schema.profiles.insert(), rows)
            for first in range(0, len(copies), 1000):
                rows = [
                    {**versions[of], "id": key, "profile_id": key}
                    for _, of, key in copies[first : first + 1000]
                ]
                connection.execute(schema.versions.insert(), rows)
            rows = [{**voices[of], "profile_id": key, "version_id": key} for _, of, key in copies]
            connection.execute(schema.voices.insert(), rows)


def drive(process, port, next_request, *, clients, count=MOST_REQUESTS, seconds=MOST_SECONDS):
    """Each client sends its next request as soon as it has an answer."""
    tickets, results, megabytes = itertools.count(), [], []
    began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])

    def keep_asking():
        with closing(Client(port)) as client:
            while next(tickets) < count and (sent := time.perf_counter()) < began + seconds:
                status, _ = client.post(*next_request())
                results.append((time.perf_counter() - sent, status != 200))

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(keep_asking) for _ in range(clients)]
        for reading in range(1, MEMORY_READINGS + 1):
            wait(running, began + seconds * reading / MEMORY_READINGS - time.perf_counter())
            megabytes.append(process.memory_info().rss / 2**20)
    for each in running:
        each.result()
    latencies, failed = zip(*results, strict=True)
    spent = sum(process.cpu_times()[:2]) - cpu
    return Run(latencies, sum(failed), time.perf_counter() - began, spent, megabytes)


def measure(process, port, options):
    tests, turns = [wav(voice, 4) for voice in VOICES], itertools.count()

    def verify():
        number = next(turns) % options.enrolled
        return f"/v1/speakers/{number}/verify?allow_repeats=true", tests[number % len(VOICES)]

    def identify():
        return "/v1/identify", tests[next(turns) % len(VOICES)]

    def run(request, **limits):
        return drive(process, port, request, **limits)

    def identify_after_a_change():
        with closing(Client(port)) as client:
            client.post("/v1/speakers/0/adapt", wav(VOICES[0], 5))
        return run(identify, clients=1, count=1)

    run(verify, clients=1, count=len(VOICES))  # loads the store's model
    many, alone = f"{options.clients} clients", {"clients": 1, "count": options.lone}
    return {
        "`identify`, the first after a start": run(identify, clients=1, count=1),
        "`identify`, the first after a profile changes": identify_after_a_change(),
        "`identify`, one at a time": run(identify, **alone),
        f"`identify`, {many}": run(identify, clients=options.clients, seconds=options.seconds / 10),
        "`verify`, one at a time": run(verify, **alone),
        f"`verify`, {many}, {options.seconds} s": run(
            verify, clients=options.clients, seconds=options.seconds
        ),
    }


def within(low, high):
    def number(text):
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"give {low} to {high}")
        return int(text)

    return number


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=within(1, MOST_SECONDS), default=300)
    parser.add_argument("--enrolled", type=within(10, MOST_ENROLLED), default=10_000)
    parser.add_argument("--clients", type=within(2, MOST_CLIENTS), default=8)
    parser.add_argument("--lone", type=within(1, 1000), default=200, help="requests sent one at a time")
    options = parser.parse_args()
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder:
        fill(store := Path(folder, "load.db"), options.enrolled)
        with serving(store) as (process, port):
            runs = measure(process, port, options)
    print(f"{options.enrolled:,} enrolled, {os.cpu_count()} cores, load average {load:.1f} at the start.\n")
    print("| calls | requests | errors | a second | median | 99th percentile | server CPU each |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for title, run in runs.items():
        print(run.row(title))
    memory = ", ".join(f"{each:.0f}" for each in run.megabytes)
    print(f"\nThe server's memory, every {options.seconds / MEMORY_READINGS:g} s of it: {memory} MB.")
    sys.exit(any(run.failed for run in runs.values()))


if __name__ == "__main__":
    main()
