"""The sound of one word in a recording that may also hold seconds of room tone, breaths and clicks.

Nothing is asked of the sound itself: a lone vowel, a whisper or a grunt may be somebody's word.
"""

import numpy as np

from voxkernel.arrays import Floats, Frames, Mask, Samples
from voxkernel.audio.recording import Recording
from voxkernel.audio.resample import resample
from voxkernel.errors import NoSpeech, TooLittleSpeech
from voxkernel.frontend.bands import band_powers, is_narrowband
from voxkernel.frontend.endpoints import RANGE_DB, background, excess, live_frames, loud_level, mel_powers
from voxkernel.frontend.pipeline import FrontEnd
from voxkernel.frontend.runs import decibels, smooth
from voxkernel.words.sounds import WordSound

_SILENT = 1e-5
_LEAST_SECONDS = 0.05
_HELD_FRAMES = 10  # a level counts if it is reached for so long, which a click's is not
_LEAST_RISE = 0.25  # of a frame over the background, as `_rise` measures it
_PLATEAU_FRAMES = 12
_PLATEAU_DB = 1.5
_PLATEAU_BELOW_DB = 15.0
_ZONES = 5  # of neighbouring bands
_CLEAR = (11.0, 10)  # decibels over the background in some zone, for so many frames
_STIRRING = (6.0, 4)
_STEADY_DB = 6.5
_VOICE_HZ = (250, 3000)
_PITCH_HZ = (60, 500)
_VOICED, _SURELY_VOICED = 0.3, 0.5  # correlation with the next period
_FAINT_DBFS = -40.0


def find_word(recording: Recording, bands: FrontEnd, *, to_teach: bool = False) -> WordSound:
    """Refuses only silence, the noise of a room, and a recording too short to hold any word.

    A sound `to_teach` must stand clearer of the noise: a bad take does lasting harm.
    """
    samples = resample(recording.samples, recording.rate, bands.rate)
    if (peak := float(np.abs(samples).max(initial=0))) < _SILENT:
        raise NoSpeech(
            f"{recording.source}: no speech: it is silent. Check the microphone, and record it again."
        )
    if recording.seconds < _LEAST_SECONDS:
        raise TooLittleSpeech(
            f"{recording.source}: too short: the whole recording lasts {recording.seconds:.2f} s. "
            "Record it again, with a moment of quiet before and after."
        )
    power = mel_powers(samples / peak, bands)
    sound = word_in(power, samples / peak, bands.rate)
    if _is_room(power, samples, bands.rate, _CLEAR if to_teach else _STIRRING):
        raise NoSpeech(
            f"{recording.source}: no speech: it is silent, but for the noise of the room. Record it again, "
            "nearer to the microphone, with a moment of quiet before and after."
        )
    return sound


def word_in(power: Frames, samples: Samples, rate: int) -> WordSound:
    power = smooth(power).astype(np.float32)
    noise = background(power)
    mask = _heard(power, noise)
    if (nearer := _nearer_background(power[mask], noise)) is not None:
        noise, mask = nearer, _heard(power, nearer)
    coarse = band_powers(samples, rate)
    narrowband = is_narrowband(coarse, mask[: len(coarse)])
    return WordSound(power[mask], noise, narrowband, np.flatnonzero(mask).astype(np.int32))


def _is_room(power: Frames, samples: Samples, rate: int, clear: tuple[float, int]) -> bool:
    """Whether nothing stands clear of the background. A voice need not, as it may fill the clip."""
    zones = decibels(live_frames(power).reshape(-1, _ZONES, power.shape[1] // _ZONES).mean(axis=2))
    clear_db, frames = clear
    held = np.sort(zones, axis=0)[-min(frames, len(zones) // 6 + 1)]  # a clip cut close has few
    contrast = (held - np.quantile(zones, 0.1, axis=0))[held > held.max() - RANGE_DB].max()
    if contrast >= clear_db:
        return False
    voiced, dbfs = _voicing(samples, rate)
    return voiced < _VOICED if contrast >= _STEADY_DB else voiced < _SURELY_VOICED or dbfs < _FAINT_DBFS


def _voicing(samples: Samples, rate: int) -> tuple[float, float]:
    """How periodic the loudest stretches are, from 0 to 1, and their level. Both leave out the bass."""
    size = rate // 20
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (0, max(size - len(samples), 0))), size)
    hz, window = np.fft.rfftfreq(2 * size, 1 / rate), np.hanning(size)
    power = np.abs(np.fft.rfft(frames[:: size // 2] * window, 2 * size)) ** 2
    power *= (hz > _VOICE_HZ[0]) & (hz < _VOICE_HZ[1])
    power = power[np.argsort(power.sum(axis=1))[-6:]]
    power = power[power.sum(axis=1) >= power[-1].sum() / 10]
    periods = slice(rate // _PITCH_HZ[1], rate // _PITCH_HZ[0])
    alike = np.fft.irfft(np.sqrt(power))  # the root keeps one resonance from passing for a pitch
    taper = np.correlate(window, window, "full")[size - 1 :] / np.square(window).sum()
    voiced = (alike[:, periods] / (alike[:, :1] + 1e-20) / taper[periods]).max(axis=1)
    return float(np.median(voiced)), float(
        decibels(power.sum(axis=1).mean() / size / np.square(window).sum())
    )


def _rise(power: Frames, noise: Floats) -> Floats:
    """How far each frame (T,) stands above the background: the mean over its bands of the log ratio."""
    return np.asarray(np.log(np.maximum(power / (2 * noise + 1e-12), 1)).mean(axis=1))


def _heard(power: Frames, noise: Floats) -> Mask:
    """The frames (T,) that stand out of the background, and are not far below the loud ones."""
    above, rise = excess(power, noise), _rise(power, noise)
    held = np.sort(np.maximum(power - noise, 0).mean(axis=1))[-_HELD_FRAMES:]
    loud = np.clip(4 * held[0], held.mean() / 100, held.mean())
    mask = above >= np.minimum(above.max() / 2, loud * 10 ** (-RANGE_DB / 10))
    return np.asarray(mask & (rise >= min(_LEAST_RISE, rise[mask].max() / 4)))


def _nearer_background(power: Frames, noise: Floats) -> Floats | None:
    """An editor or a gate may put a deeper quiet around a recording. Its own room tone then passes for sound.

    That shows as many faint frames of one level, whose spectrum lies under all the others.
    """
    levels = decibels(power + 1e-12).mean(axis=1)
    faint = np.abs(levels - np.quantile(levels, 0.12)) <= _PLATEAU_DB
    if faint.sum() < _PLATEAU_FRAMES:
        return None
    plateau = power[faint].mean(axis=0)
    beneath = np.mean(np.quantile(power, 0.15, axis=0) > plateau / 4) > 0.9
    apart = loud_level(power, noise) > plateau.mean() * 10 ** (_PLATEAU_BELOW_DB / 10)
    return plateau if beneath and apart else None
