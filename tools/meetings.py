"""Simulated meetings: people of one corpus take turns in one room, and sometimes talk over each other."""

from dataclasses import dataclass

import numpy as np

from tools.conversations import RATE
from voxkernel.audio.decode import read_audio
from voxkernel.audio.resample import resample
from voxkernel.corpus.corpora import read_corpus
from voxkernel.training.augmentation.noises import unit_power
from voxkernel.training.augmentation.rooms import colour, convolve, minimum_phase, room_response
from voxkernel.training.split import grouped

TURN_SECONDS = 1, 10
OVERLAPPING = 0.2  # the share of turns that begin before the last one ends, by up to a second
_POSTURE_DB = 1.0  # people move, so each turn has a colour of its own
_HOP = RATE // 100
_LONGEST_PAUSE = 40  # hops; a longer one within a turn is shortened, so that a turn is all speech


@dataclass(frozen=True)
class Room:
    rt60_s: float
    snr_db: float
    one_seat: int | None  # the seed of a seat that everybody shares, so that seats tell nobody apart

    @classmethod
    def draw(cls, rng):
        return cls(rng.uniform(0.2, 0.6), rng.uniform(20, 35), rng.choice([None, rng.integers(2**31)]))

    def seat(self, rng):
        """The response from one place to the microphone."""
        rng = rng if self.one_seat is None else np.random.default_rng(self.one_seat)
        response = room_response(RATE, rng, rt60_s=self.rt60_s, direct_db=rng.uniform(2, 12))
        return response * np.float32(10 ** (rng.uniform(-3, 3) / 20) / np.linalg.norm(response))

    def hear(self, samples, rng):
        """One person, from some seat."""
        return self.record(convolve(samples, self.seat(rng)), rng)

    def record(self, samples, rng):
        """Speech of about unit power, with the room's pink noise, at a usual level."""
        spectrum = np.fft.rfft(rng.standard_normal(8 * RATE))
        pink = unit_power(np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 400)))
        return np.float32(0.03 * (samples + np.resize(pink, len(samples)) * 10 ** (-self.snr_db / 20)))


@dataclass(frozen=True)
class Meeting:
    samples: np.ndarray
    turns: list  # (start, end, speaker), in seconds
    enrolments: dict  # by speaker: other speech of theirs, from another seat in the room
    absent: dict  # the same, of people who are not at the meeting


def talk(utterances, seconds):
    """At most so much of the utterances, joined, at unit power and with no long pauses."""
    parts, length = [], 0
    for each in utterances:
        recording = read_audio(each.clip)
        samples = resample(recording.samples, recording.rate, RATE)
        hops = samples[: len(samples) // _HOP * _HOP].reshape(-1, _HOP)
        power = np.square(hops).mean(axis=1)
        loud = power > max(np.quantile(power, 0.95) / 300, 3 * np.quantile(power, 0.05))
        if loud.any():
            near = np.convolve(loud, np.ones(_LONGEST_PAUSE), "full")[_LONGEST_PAUSE // 2 :][: len(loud)]
            parts.append(unit_power(hops[near > 0].ravel()))
            if (length := length + len(parts[-1])) >= seconds * RATE:
                break
    return np.concatenate(parts or [np.zeros(0, np.float32)])[: int(seconds * RATE)]


class Meetings:
    """Where a speaker has several sessions, the enrolment is from another one than the meeting."""

    def __init__(self, corpus, rng, least_files=4):
        people = grouped(read_corpus(corpus), lambda one: one.speaker).values()
        self.rng, self.people = rng, [own for own in people if len(own) >= least_files]

    def draw(self, count, seconds_each=40, *, enrol_seconds=0, absent=0, corpus=None):
        rng, room = self.rng, Room.draw(self.rng)
        people = [own for own in self.people if corpus in (None, own[0].corpus)]
        voices, enrolments = {}, {}
        chosen = rng.choice(len(people), count + absent, replace=False)
        for at in chosen[:count]:
            said, kept = self._divided(people[at], enrol_seconds)
            speaker = said[0].speaker
            voices[speaker] = talk(said, seconds_each * rng.uniform(0.4, 1.6)), room.seat(rng)
            if kept:
                enrolments[speaker] = room.hear(talk(kept, enrol_seconds), rng)
        turns = list(self._turns({speaker: len(samples) for speaker, (samples, _) in voices.items()}))
        mixed = np.zeros(max(start + cut.stop - cut.start for start, cut, _ in turns) + RATE, np.float32)
        for start, cut, speaker in turns:
            samples, seat = voices[speaker]
            posture = minimum_phase(colour(np.linspace(0, RATE / 2, 257), rng, depth_db=_POSTURE_DB))
            heard = convolve(np.pad(samples[cut], (0, RATE // 2)), np.convolve(seat, posture))
            mixed[start : start + len(heard)] += heard
        spans = [(start / RATE, (start + cut.stop - cut.start) / RATE, who) for start, cut, who in turns]
        away = {
            people[at][0].speaker: room.hear(talk(people[at], enrol_seconds), rng) for at in chosen[count:]
        }
        return Meeting(room.record(mixed, rng), spans, enrolments, away)

    def _divided(self, own, enrol_seconds):
        """A speaker's utterances for the meeting, and for the enrolment."""
        own = [own[at] for at in self.rng.permutation(len(own))]
        said = [each for each in own if each.session == own[0].session]
        if not enrol_seconds:
            return said, []
        others = [each for each in own if each.session != own[0].session]
        return (said, others) if len(others) >= 3 else (said[len(said) // 3 :], said[: len(said) // 3])

    def _turns(self, lengths):
        """(the first sample in the meeting, the slice of the talk, the speaker), until all is said."""
        rng, used, now, last = self.rng, dict.fromkeys(lengths, 0), RATE // 2, None
        while left := {
            who: length - used[who]
            for who, length in lengths.items()
            if who != last and length - used[who] >= TURN_SECONDS[0] * RATE
        }:
            odds = np.array(list(left.values()))
            last = list(left)[rng.choice(len(left), p=odds / odds.sum())]
            length = min(int(rng.uniform(*TURN_SECONDS) * RATE), left[last])
            yield now, slice(used[last], used[last] + length), last
            used[last] += length
            overlap = min(rng.uniform(0.2, 1), length / RATE / 2)
            now += length + int(RATE * (-overlap if rng.random() < OVERLAPPING else rng.uniform(0, 0.8)))
