"""Measure `timeline` and `listen` on simulated meetings, beside sliding windows and clustering.

    python -m tools.measure_timeline [--model MODEL] [--meetings N] [--listen] CORPUS...

Every other person of a meeting is enrolled, from other speech in the same room. So is one who is absent.
"""

import argparse
import time
from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory

import numpy as np
from pyannote.core import Annotation, Segment
from pyannote.core import Timeline as Extent
from pyannote.metrics.diarization import DiarizationErrorRate

import voxkernel
from tools.conversations import RATE
from tools.meetings import Meetings
from tools.sliding_windows import SlidingWindows

COLLAR = 0.25
DISTANCES = np.arange(0.7, 1.11, 0.025)  # the baseline gets the best of these, with hindsight


def annotation(turns):
    made = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        made[Segment(start, end), track] = speaker
    return made.support()


def errors(meeting, turns):
    """Seconds: of speech, missed, given to the wrong person, and invented."""
    extent = Extent([Segment(0, len(meeting.samples) / RATE)])
    parts = DiarizationErrorRate(COLLAR)(
        annotation(meeting.turns), annotation(turns), uem=extent, detailed=True
    )
    return np.array([parts[name] for name in ("total", "missed detection", "confusion", "false alarm")])


def naming(meeting, enrolled, turns):
    """Counts of what had a name. A turn is somebody's if most of it is, and likewise a stranger is named."""
    counts, named = Counter(), Counter()
    for turn in turns:
        shares = Counter()
        for start, end, who in meeting.turns:
            shares[who] += max(min(end, turn.end) - max(start, turn.start), 0)
        named.update({who: seconds * turn.enrolled for who, seconds in shares.items()})
        counts["rightly named"] += shares[turn.speaker]
        if max(shares, key=shares.get) not in enrolled:
            counts.update({"strangers' turns": 1, "named turns": turn.enrolled})
    talk = Counter()
    for start, end, who in meeting.turns:
        talk[who] += end - start
    strangers = set(talk) - enrolled
    counts["meetings with a named stranger"] = int(any(named[who] > talk[who] / 2 for who in strangers))
    counts["named"], counts["strangers"] = (sum(x[who] for who in strangers) for x in (named, talk))
    counts["enrolled"] = sum(talk[who] for who in talk if who in enrolled)
    return counts


def enrol(service, meeting):
    for name, samples in [*list(meeting.enrolments.items())[::2], *meeting.absent.items()]:
        files = np.array_split(samples, len(samples) // (10 * RATE) + 1)
        with suppress(voxkernel.UnusableAudio):  # who has too little speech stays a stranger
            service.enroll(name, [(file, RATE) for file in files], force=True)
    return {person.name for person in service.speakers.list()}


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure(meetings, model, listen):
    ours, theirs, seconds, counts = np.zeros(4), np.zeros((len(DISTANCES), 4)), np.zeros(4), Counter()
    for meeting in meetings:
        audio = meeting.samples, RATE
        with TemporaryDirectory() as folder, voxkernel.Service(f"{folder}/store.db", model) as service:
            verb = (lambda audio: list(service.listen(audio))) if listen else service.timeline
            plain, plain_seconds = timed(verb, audio)
            enrolled = enrol(service, meeting)
            named, named_seconds = timed(verb, audio)
        ours += errors(meeting, [(turn.start, turn.end, turn.speaker) for turn in plain])
        counts.update(naming(meeting, enrolled, named))
        found, present = len({turn.speaker for turn in plain}), len({who for *_, who in meeting.turns})
        counts.update({"meetings": 1, "right count": found == present})
        seconds[:3] += len(meeting.samples) / RATE, plain_seconds, named_seconds
        if not listen:
            windows, baseline_seconds = timed(SlidingWindows, model.system(), audio)
            theirs += [errors(meeting, windows.turns(distance)) for distance in DISTANCES]
            seconds[3] += baseline_seconds
    return ours, theirs[theirs[:, 1:].sum(axis=1).argmin()], seconds, counts


def report(name, ours, theirs, seconds, counts):
    def rates(parts):
        missed, wrong, invented = parts[1:] / parts[0]
        return f"{missed + wrong:.1%} wrong or missed ({missed:.1%} missed), {invented:.1%} false alarm"

    hour = 3600 * seconds / seconds[0]
    print(f"{name}: {counts['meetings']} meetings, {seconds[0] / 60:.0f} minutes")
    print(f"  voxkernel: {rates(ours)}; {hour[1]:.0f} core-seconds an hour, {hour[2]:.0f} with names")
    if theirs[0]:
        print(f"  baseline: {rates(theirs)}; {hour[3]:.0f} core-seconds an hour")
    print(
        f"  right number of people in {counts['right count']}; "
        f"{counts['rightly named'] / counts['enrolled']:.0%} of enrolled people's time has their name; "
        f"a stranger is named in {counts['meetings with a named stranger']}; "
        f"{counts['named'] / counts['strangers']:.1%} of strangers' time has a name, "
        f"and {counts['named turns']} of their {counts["strangers' turns"]} turns",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--meetings", type=int, default=30)
    parser.add_argument("--listen", action="store_true")
    options = parser.parse_args()
    model = voxkernel.load_model(options.model)
    for corpus in options.corpora:
        source = Meetings(corpus, np.random.default_rng(0))
        meetings = (source.draw(2 + at % 5, enrol_seconds=25, absent=1) for at in range(options.meetings))
        report(corpus, *measure(meetings, model, options.listen))


if __name__ == "__main__":
    main()
