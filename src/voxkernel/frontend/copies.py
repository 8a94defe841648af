"""Search hours of fingerprints for a copy of a new recording.

A probe, a second or so of the new recording, slides along the wide bands' bits at a few speeds. The best
places are then compared in the narrow bands. Sounds count most as they begin, before a room's echo builds up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxkernel.arrays import Floats, Indices
from voxkernel.frontend.fingerprint import (
    LAG,
    OPENING_FRAMES,
    Fingerprint,
    Spectrogram,
    Width,
    changes,
    signs,
)

_PROBE_FRAMES = 64
_SPEEDS = np.array([0.95, 0.975, 1.0, 1.025, 1.05])
_NEAR_SPEEDS = np.arange(-3, 4) * 0.005  # tried around the best of those, in the narrow bands
_PLACES = 8  # that are compared in the narrow bands
_SLACK = 2  # frames on each side of a place
_WORTH_A_LOOK, _WORTH_A_SEARCH = 0.15, 0.26  # correlations in the wide bands; a search tries _NEAR_SPEEDS
# The correlation in the narrow bands that an honest repeat does not reach: a + b / sqrt(frames of speech).
_COPY = 0.11, 0.85
_COPY_WITHOUT_DETAIL = 0.2, 1.4  # the same in the wide bands, where a fingerprint has no others
_TOGETHER = 0.05  # several probes need that much less, on average
_ECHO = 0.75  # the share of a band's recent power that is left a frame later
_DELAYS = np.subtract.outer(np.arange(2 * _PROBE_FRAMES), np.arange(2 * _PROBE_FRAMES))
_RECENT = np.tril((1 - _ECHO) * _ECHO ** np.abs(_DELAYS)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Probe:
    excerpt: Spectrogram

    def evidence(self, width: Width, speed: float) -> Floats:
        """The original's bits, if this is it at `speed`: (_PROBE_FRAMES, B), of unit length."""
        heard, speech = self.excerpt.bands(width, speed), self.excerpt.speech
        times = np.arange(min(round(len(speech) * speed), _PROBE_FRAMES) + LAG) / speed
        blend = np.maximum(1 - np.abs(times.clip(0, len(heard) - 1)[:, None] - np.arange(len(heard))), 0)
        bands = blend.astype(np.float32) @ heard
        power = bands[:, 1:] + bands[:, :-1]
        recent = _RECENT[: len(power), : len(power)] @ power + 1e-7 * power.max()
        weights = np.minimum(power[LAG:] / (recent[LAG - 1 : -1] + 1e-30), 3) ** 2
        weights *= speech[times[:-LAG].round().astype(np.intp).clip(0, len(speech) - 1), None]
        found = np.zeros((_PROBE_FRAMES, power.shape[1]), np.float32)
        found[: len(weights)] = np.tanh(3 * changes(bands)) * weights
        return np.asarray(found / (np.linalg.norm(found) + 1e-30))


def probes_of(spectrogram: Spectrogram) -> list[Probe]:
    """The stretch with the most speech, or that of each half of a longer recording."""
    speech, power = spectrogram.speech, spectrogram.power
    held = np.convolve(speech, np.ones(min(_PROBE_FRAMES, len(speech))), "valid")
    halves = np.array_split(np.arange(len(held)), 1 + (len(held) > 2 * _PROBE_FRAMES))
    halves[0] = halves[0][: OPENING_FRAMES - _PROBE_FRAMES]  # all that a profile keeps of a long one
    cuts = (slice(start, start + _PROBE_FRAMES) for start in (at[held[at].argmax()] for at in halves))
    return [Probe(Spectrogram(power[cut.start : cut.stop + LAG].copy(), speech[cut])) for cut in cuts]


def has_copy(probes: Sequence[Probe], known: Sequence[Fingerprint]) -> bool:
    return copy_margin(probes, known) > 0


def copy_margin(probes: Sequence[Probe], known: Sequence[Fingerprint]) -> float:
    """By how much a match with any of `known` exceeds what an honest repeat reaches; if none, the best."""
    if not (known and probes):
        return -1.0
    starts = np.cumsum([_PROBE_FRAMES, *(len(each.speech) + _PROBE_FRAMES for each in known)])
    track = np.zeros(
        (-(-starts[-1] // _PROBE_FRAMES) * _PROBE_FRAMES, 8 * known[0].bits.shape[1]), np.float32
    )
    for each, start in zip(known, starts, strict=False):
        track[start : start + len(each.speech)] = signs(each.bits, each.speech)
    bests = []
    for probe in probes:
        margins = [-1.0]
        correlations = _slide(np.array([probe.evidence("wide", speed) for speed in _SPEEDS]), track)
        correlations /= np.sqrt(track.shape[1] * probe.excerpt.speech.sum())
        evidence: dict[float, Floats] = {}
        for place in _peaks(correlations.max(axis=1)):
            which = max(int(np.searchsorted(starts, place + _PROBE_FRAMES, "right")) - 1, 0)
            each = known[min(which, len(known) - 1)]
            if each.detail is None:
                margins.append(correlations[place].max() - _honest(_COPY_WITHOUT_DETAIL, probe))
                continue
            near = _NEAR_SPEEDS if correlations[place].max() > _WORTH_A_SEARCH else np.zeros(1)
            speeds = {1.0, *(_SPEEDS[correlations[place].argmax()] + near).round(3)}
            evidence |= {speed: probe.evidence("narrow", speed) for speed in speeds - evidence.keys()}
            frames = place - starts[which] + np.arange(-_SLACK, _PROBE_FRAMES + _SLACK)
            inside = frames.clip(0, len(each.speech) - 1)
            bits = signs(each.detail[inside], each.speech[inside] & (frames == inside))
            margins.append(_margin([evidence[speed] for speed in speeds], bits, probe))
            if margins[-1] > 0:
                return margins[-1]
        bests.append(max(margins))
    return float(max(*bests, np.mean(bests) + _TOGETHER * (len(bests) > 1)))


def _slide(evidence: Floats, track: Floats) -> Floats:
    """Each of (S, P, B) against the P frames from each place in (T, B) -> (T - P, S), as one product.

    Every other frame is enough, since the windows overlap.
    """
    speeds, frames, _ = evidence.shape
    padded = np.pad(evidence, ((0, 0), (frames - 1, frames), (0, 0)))
    shifted = sliding_window_view(padded, 2 * frames, axis=1)[:, ::-1, :, ::2]  # (S, shift, B, frame)
    matrix = shifted.transpose(3, 2, 1, 0).reshape(2, -1, frames * speeds)
    blocks = np.ascontiguousarray(track[::2]).reshape(len(track) // frames, -1)
    return np.asarray(2 * (blocks[:-1] @ matrix[0] + blocks[1:] @ matrix[1]).reshape(-1, speeds))


def _peaks(correlations: Floats) -> Indices:
    rises = np.diff(correlations, prepend=-1, append=-1) > 0
    peaks = np.flatnonzero(rises[:-1] & ~rises[1:] & (correlations > _WORTH_A_LOOK))
    return peaks[np.argsort(-correlations[peaks])[:_PLACES]]


def _margin(evidence: Sequence[Floats], bits: Floats, probe: Probe) -> float:
    shifted = np.array([bits[at : at + _PROBE_FRAMES].ravel() for at in range(2 * _SLACK + 1)])
    frames = probe.excerpt.speech.sum()
    best = (shifted @ np.reshape(evidence, (len(evidence), -1)).T).max() / np.sqrt(frames * bits.shape[1])
    return float(best - _honest(_COPY, probe))


def _honest(limit: tuple[float, float], probe: Probe) -> float:
    return float(limit[0] + limit[1] / np.sqrt(probe.excerpt.speech.sum()))
