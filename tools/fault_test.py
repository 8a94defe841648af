"""Kill the server, fill its disk and crash its database while clients enrol, adapt and verify.

python -m tools.fault_test [--kills 50] [kills] [disk] [postgres]

It starts its own servers and its own PostgreSQL, on loopback, in a temporary folder. Linux only.
The full disk is simulated by a limit on the size of the server's files. Afterwards:

- every acknowledged enrolment, update and decision must be in the store;
- every profile must give exactly the score that its version gives in an undisturbed store;
- no stranger may have been accepted, and nobody at all while the store could not be written.

The exit status is 1 if any of that fails.
"""

import argparse
import itertools
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPException
from pathlib import Path
from shutil import chown

import own_server
import psutil

from tools.own_server import Client, serving
from voxkernel import Service

CLIENTS = 4
PATIENCE_SECONDS = 300
MOST_KILLS = 500
# A person's life: the call, whose voice, and which clip. Each of the first three makes a version.
STEPS = (
    ("enroll", "john", 1),
    ("enroll?append=true", "john", 2),
    ("adapt", "john", 3),
    ("verify?adapt=false&allow_repeats=true", "john", 4),
    ("verify?adapt=false&allow_repeats=true", "ljspeech", 4),
)
WRITES = 3

wav = cache(own_server.wav)


class Ledger:
    """What the clients were told."""

    def __init__(self):
        self.acknowledged = {}  # by name, the number of its steps that were answered with 200
        self.statuses = []  # of all requests; None for no answer
        self.faults = []
        self._names = itertools.count()

    def live(self, client):
        """Take a new person through the steps, as far as the first that fails."""
        name = f"person-{next(self._names)}"
        self.acknowledged[name] = 0
        for call, voice, clip in STEPS:
            status, answer = client.post(f"/v1/speakers/{name}/{call}", wav(voice, clip))
            self.statuses.append(status)
            if status not in (200, 503) or (answer.get("accepted") and (voice != "john" or status != 200)):
                self.faults.append(f"{name}: {call} by {voice} gave {status} {answer}")
            if status != 200:
                return
            self.acknowledged[name] += 1

    def wait_for(self, count, status):
        wanted = self.statuses.count(status) + count
        wait_until(lambda: self.statuses.count(status) >= wanted, f"{count} answers with status {status}")

    def an_enrolled_name(self):
        return next(name for name, steps in list(self.acknowledged.items()) if steps)


def wait_until(condition, what, interval=0.02):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(interval)


@contextmanager
def traffic(port, ledger):
    stop = threading.Event()

    def keep_going():
        with closing(Client(port)) as client:
            try:
                while not stop.is_set():
                    ledger.live(client)
            except OSError, HTTPException:
                ledger.statuses.append(None)

    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(keep_going) for _ in range(CLIENTS)]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


def expect_refusal(port, ledger):
    """The owner's own voice, while no decision can be recorded."""
    with closing(Client(port)) as client:
        status, answer = client.post(f"/v1/speakers/{ledger.an_enrolled_name()}/verify", wav("john", 4))
    if status != 503 or "accepted" in answer:
        ledger.faults.append(f"with no store to write to, verify gave {status} {answer}")


def kills(folder, ledger, options):
    """Half of them at a random moment, and half as soon as a transaction touches SQLite's log."""
    store, log, rng = folder / "kills.db", folder / "kills.db-wal", random.Random(0)
    for number in range(options.kills):
        with serving(store, subprocess.DEVNULL) as (process, port), traffic(port, ledger):
            ledger.wait_for(rng.randint(1, 3 * CLIENTS), 200)
            if number % 2:
                before = log.stat().st_mtime_ns
                wait_until(lambda before=before: log.stat().st_mtime_ns != before, "a write", interval=1e-4)
            else:
                time.sleep(rng.uniform(0, 0.1))
            process.kill()
    return check(store, ledger)


def disk(folder, ledger, _):
    """Room runs out in the middle of a write; then there is none at all; then the same server gets room."""
    store = folder / "disk.db"
    with serving(store, subprocess.DEVNULL) as (process, port), traffic(port, ledger):
        ledger.wait_for(20, 200)
        for limit in (100_001, 0):
            process.rlimit(psutil.RLIMIT_FSIZE, (limit, psutil.RLIM_INFINITY))
            ledger.wait_for(20, 503)
        expect_refusal(port, ledger)
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        ledger.wait_for(20, 200)
    return check(store, ledger)


def postgres(folder, ledger, _):
    """Two servers share the database, which is stopped once in good order and twice as by a crash."""
    with (
        own_postgres(folder / "postgres") as (url, control),
        serving(url, subprocess.DEVNULL) as (_, first),
        serving(url, subprocess.DEVNULL) as (_, second),
    ):
        with traffic(first, ledger), traffic(second, ledger):
            for mode in ("immediate", "fast", "immediate"):
                ledger.wait_for(30, 200)
                control("stop", "-m", mode)
                expect_refusal(first, ledger)
                control("start")
            ledger.wait_for(30, 200)
        return check(url, ledger)


@contextmanager
def own_postgres(data):
    """Yields its URL, and pg_ctl for it."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    data.mkdir()
    if user:
        data.parent.chmod(0o711)
        chown(data, user)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def run(program, *arguments):
        command = [programs / program, "-D", data, *arguments]
        subprocess.run(command, user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)

    def control(*arguments):
        run("pg_ctl", "-w", "-l", data / "log", "-o", f"-h 127.0.0.1 -p {port} -k {data}", *arguments)

    run("initdb", "-A", "trust", "-E", "UTF8", "-U", "postgres", "--no-sync")
    try:
        control("start")
        yield f"postgresql://postgres@127.0.0.1:{port}/postgres", control
    finally:
        with suppress(subprocess.CalledProcessError):
            control("stop", "-m", "immediate")


def probe(service, name):
    return service.verify(name, wav("john", 5), adapt=False, allow_repeats=True).score


@cache
def reference_scores():
    """What `probe` gives for each version, where nothing goes wrong."""
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder, "reference.db")) as service:
        scores = {}
        for write in (
            lambda: service.enroll("a", wav("john", 1)),
            lambda: service.enroll("a", wav("john", 2), append=True),
            lambda: service.adapt("a", wav("john", 3)),
        ):
            version = write().version
            scores[version] = probe(service, "a")
        return scores


def check(store, ledger):
    """Adds to the ledger's faults. Returns the count of steps that were stored but never acknowledged."""
    unacknowledged = 0
    with Service(store) as service:
        enrolled = {person.name for person in service.speakers.list()}
        for name, told in ledger.acknowledged.items():
            person = service.speakers.show(name) if name in enrolled else None
            stored = len(person.versions) + len(person.attempts) if person else 0
            unacknowledged += stored - told
            if stored not in (told, told + 1) or (person and person.version != min(stored, WRITES)):
                ledger.faults.append(f"{name}: {told} steps were acknowledged, but the store has {person}")
            elif person and abs(probe(service, name) - reference_scores()[person.version]) > 1e-4:
                ledger.faults.append(f"{name}: version {person.version} is not the voiceprint it should be")
        with service.store.reading() as connection:
            sqlite = connection.dialect.name == "sqlite"
            if sqlite and (found := connection.exec_driver_sql("PRAGMA integrity_check").scalar()) != "ok":
                ledger.faults.append(f"SQLite reports: {found}")
    return unacknowledged


def main():
    scenarios = {each.__name__: each for each in (kills, disk, postgres)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("scenarios", nargs="*", default=list(scenarios))
    options = parser.parse_args()
    if not 1 <= options.kills <= MOST_KILLS or set(options.scenarios) - set(scenarios):
        parser.error(f"give 1 to {MOST_KILLS} kills, and any of: {', '.join(scenarios)}")
    print("| fault | acknowledged | refused with 503 | cut off | stored but not acknowledged | violations |")
    print("|---|--:|--:|--:|--:|--:|")
    faults = []
    for name in options.scenarios:
        with tempfile.TemporaryDirectory() as folder:
            unacknowledged = scenarios[name](Path(folder), ledger := Ledger(), options)
        counts = Counter(ledger.statuses)
        cells = name, counts[200], counts[503], counts[None], unacknowledged, len(ledger.faults)
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        faults += ledger.faults
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
