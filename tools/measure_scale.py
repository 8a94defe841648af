"""Time and memory on large jobs: the figures of docs/scale.md. Run it on an idle machine.

python -m tools.measure_scale SPEECH [--parts cores trials hours crowd long]

SPEECH holds background/ and eval-mic/. `hours` needs 15 GB of temporary space, and `crowd` 3 GB.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import batched
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

import voxkernel
from tools import voices
from tools.own_server import wav
from voxkernel.audio.decode import read_audio
from voxkernel.corpus.corpora import read_corpus
from voxkernel.store import schema
from voxkernel.training.recipes import recipe_text

CROWD = 100_000


def run(title, folder, *words):
    """The command, with a cache of its own. Memory is that of all its processes, read five times a second."""
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        command = [sys.executable, "-m", "voxkernel", *map(str, words)]
        start, peak, environment = time.perf_counter(), 0, {**os.environ, "VOXKERNEL_CACHE": cache}
        process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            try:
                peak = max(peak, sum(x.memory_info().rss for x in [process, *process.children(True)]))
                process.wait(0.2)
            except psutil.Error:
                pass
        seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    print(f"{title}: {seconds:.1f} s, {peak / 1e9:.2f} GB", flush=True)


def cores(speech, folder):
    files = [one.clip.source for one in read_corpus(speech / "background")]
    (folder / "pairs.txt").write_text("".join(f"{files[n % 100]}\t{x}\n" for n, x in enumerate(files)))
    for jobs in 1, 2:
        output = "-o", folder / "output", "--jobs", jobs
        run(f"score, 6 h, {jobs} core(s)", folder, "score", "--trials", folder / "pairs.txt", *output)
        run(f"train gmm-svm, {jobs} core(s)", folder, "train", "gmm-svm", speech / "background", *output)


def trials(speech, folder):
    files = [one.clip.source for one in read_corpus(speech / "background")[:2000]]
    (folder / "enroll.txt").write_text("".join(f"m{n}\t{x}\n" for n, x in enumerate(files[:500])))
    for count, pairs in ("2,000", ((n % 500, n) for n in range(2000))), ("a million", np.ndindex(500, 2000)):
        (folder / "trials.txt").write_text("".join(f"m{a}\t{files[b]}\n" for a, b in pairs))
        lists = "--enroll", folder / "enroll.txt", "--trials", folder / "trials.txt"
        run(f"score, 2,000 files, {count} trials", folder, "score", *lists, "-o", folder / "scores")


def hours(speech, folder):
    """The wideband half of gmm-svm, with one simulated copy of the training speakers and with 13."""
    text = recipe_text("gmm-svm")
    assert list(tomllib.loads(text)["parts"]) == ["wideband", "telephone"]
    start, rest = text[: text.index("[[copies]]")], text[text.index("[every_part") :]
    rest = rest[: rest.index("[parts.telephone]")] + "[calibration]\ngroups = 60\nmodels = 600\n"
    for count in 1, 13:
        (folder / "recipe.toml").write_text(f'{start}[[copies]]\nchannel = "room"\ncount = {count}\n{rest}')
        words = "train", folder / "recipe.toml", speech / "background", "-o", folder / "model.vox"
        run(f"train, {count} copies", folder, *words)


def fill(path, speech):
    """A hundred real enrolments of three files, copied row by row. One person in a thousand is in a group."""
    clips = defaultdict(list)
    for utterance in read_corpus(speech / "background"):
        clips[utterance.speaker].append(utterance.clip)
    with voxkernel.Service(path) as service:
        for number, own in enumerate(list(clips.values())[:100]):
            service.enroll(str(number), own[:3], force=True)
        tables = schema.profiles, schema.versions, schema.voices
        with service.store.reading() as connection:
            originals = [connection.execute(table.select()).mappings().all() for table in tables]
        for keys in batched(range(101, CROWD + 1), 1000, strict=False):
            with service.store.writing() as connection:
                for table, rows in zip(tables, originals, strict=True):
                    own = ({"id": n, "name": str(n), "profile_id": n, "version_id": n} for n in keys)
                    connection.execute(table.insert(), [{**rows[x["id"] % 100], **x} for x in own])
        for number in range(1000, CROWD + 1, 1000):
            service.speakers.join(str(number), "few")


def crowd(speech, folder):
    fill(folder / "crowd.db", speech)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        fresh.submit(search_crowd, folder / "crowd.db").result()


def search_crowd(path):
    """In a process that has loaded nothing yet. Memory is the peak of all of it."""
    test = wav("john", 4)

    def timed(title, call, times=1):
        spent = []
        for _ in range(times):
            start = time.perf_counter(), time.process_time()
            call()
            spent.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        wall, processor = 1000 * np.median(spent, axis=0)
        print(f"{title}: {wall:.0f} ms, {processor:.0f} ms of processor time", flush=True)

    with voxkernel.Service(path) as service:
        timed(f"identify among {CROWD:,}, the first", lambda: service.identify(test))
        timed("then", lambda: service.identify(test), 41)
        timed(
            "of which hearing the recording",
            lambda: service.model.system().extractor.observe_one_talker(test),
            21,
        )
        timed("in a group of 100", lambda: service.identify(test, group="few"), 21)
        service.speakers.leave("1000", "few")
        service.enroll("1000", wav("john", 1), replace=True)
        timed("after a profile changes", lambda: service.identify(test))
        timed("a page of 50", lambda: service.speakers.list(limit=50, after="5"), 5)
        timed("a search for a name", lambda: service.speakers.list(limit=50, search="99999"), 5)
        assert service.identify(test).searched == CROWD
        service.speakers.join("1000", "few")
    print(f"memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB", flush=True)


def long(speech, folder):
    files = [one.clip for one in read_corpus(speech / "eval-mic")[:40]]
    samples = np.concatenate([read_audio(x).samples for x in files])
    for seconds in 1080, 10_800:
        voices.write(folder / "long.wav", np.resize(samples, seconds * voices.RATE))
        (folder / "one.txt").write_text(f"{files[0].source}\tlong.wav\n")
        words = "score", "--trials", folder / "one.txt", "-o", folder / "scores"
        run(f"score, one recording of {seconds / 3600:g} h", folder, *words)


def main():
    parts = {part.__name__: part for part in (cores, trials, hours, crowd, long)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.speech, Path(folder))


if __name__ == "__main__":
    main()
