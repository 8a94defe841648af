"""Sounds that are not speech, drawn at random: what the speech detector must refuse."""

import numpy as np
from scipy import signal

RATE = 16_000


def _hiss(t, rng):
    """White, pink, brown or blue noise, perhaps through a band-pass filter."""
    hertz = np.maximum(np.fft.rfftfreq(len(t), 1 / RATE), 30)
    gain = hertz ** rng.choice([0, -0.5, -1, 0.5])
    if rng.random() < 0.4:
        centre = rng.uniform(200, 2500)
        gain = gain / (1 + ((hertz - centre) / (centre * rng.uniform(0.1, 1))) ** 4)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=len(t))) * gain, len(t))


def _harmonics(hertz, rng):
    """A sawtooth, square or uneven wave that follows a pitch track."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    numbers = np.arange(1, min(40, int(7000 / hertz.max())) + 1)[:: rng.choice([1, 2])]
    gains = numbers ** -rng.uniform(0.5, 2) * rng.uniform(rng.choice([0.1, 1]), 1, len(numbers))
    return gains @ np.sin(np.outer(numbers, phase).astype(np.float32))


def _sine(hertz):
    return np.sin(2 * np.pi * np.cumsum(hertz) / RATE)


def _steps(t, values, seconds):
    return np.asarray(values)[(t / seconds).astype(int) % len(values)]


def _gate(t, on, off):
    return t % (on + off) < on


def _syllables(t, rng):
    """An envelope that swells two to seven times a second, regularly or not."""
    rate = rng.uniform(2, 7)
    if rng.random() < 0.5:
        return (0.5 - 0.5 * np.cos(2 * np.pi * rate * t)) ** rng.uniform(0.5, 2) + rng.choice([0, 0.1])
    knots = np.arange(0, t[-1] + 1, 0.5 / rate)
    return np.interp(t, knots, rng.random(len(knots)) ** 2 * (rng.random(len(knots)) > 0.2))


def _hum(t, rng):
    return _harmonics(np.full(len(t), rng.choice([50.0, 60.0, 100.0, 120.0])), rng)


def _tone(t, rng):
    return np.sin(2 * np.pi * rng.uniform(100, 3500) * t)


def _dtmf(t, rng):
    on, off = rng.uniform(0.05, 0.25), rng.uniform(0.04, 0.15)
    rows, columns = rng.choice([697, 770, 852, 941], 50), rng.choice([1209, 1336, 1477], 50)
    return (_sine(_steps(t, rows, on + off)) + _sine(_steps(t, columns, on + off))) * _gate(t, on, off)


def _ringing(t, rng):
    """Ring-back and busy tones, and a warbling electronic ringer."""
    pitches = [(440, 480), (400, 450), (425,), (480, 620), (350, 440)][rng.integers(5)]
    sound = sum(np.sin(2 * np.pi * pitch * t) for pitch in pitches)
    if rng.random() < 0.3:
        sound = _harmonics(_steps(t, rng.uniform(600, 1400, 2), rng.uniform(0.025, 0.06)), rng)
    return sound * _gate(t, *[(2, 4), (0.4, 0.2), (1, 1), (0.5, 0.5), (0.25, 0.25)][rng.integers(5)])


def _bell(t, rng):
    partials = rng.uniform(300, 1200) * np.array([1, 2.0, 2.4, 3.01, 4.2, 5.4])
    since = t % rng.uniform(0.05, 1)
    return sum(np.sin(2 * np.pi * hertz * t) * np.exp(-since * rng.uniform(3, 12)) for hertz in partials)


def _glide(t, rng, low, high):
    period = rng.choice([t[-1], rng.uniform(0.3, 2)])
    return low * (high / low) ** (
        0.5 + 0.5 * signal.sawtooth(2 * np.pi * t / period, rng.choice([0, 0.5, 1]))
    )


def _sweep(t, rng):
    return _sine(_glide(t, rng, rng.uniform(50, 500), rng.uniform(1000, 7500)))


def _siren(t, rng):
    low = rng.uniform(90, 700)
    return _harmonics(_glide(t, rng, low, low * rng.uniform(1.2, 3)), rng)


def _buzzer(t, rng):
    """A harmonic tone at the pitch of a voice, perhaps with vibrato, that swells or beeps."""
    pitch = rng.uniform(90, 400) * (
        1 + rng.choice([0, 0.03, 0.1]) * np.sin(2 * np.pi * rng.uniform(1, 6) * t)
    )
    envelope = _syllables(t, rng) if rng.random() < 0.6 else _gate(t, *rng.uniform(0.1, 0.4, 2))
    return _harmonics(pitch, rng) * envelope


def _melody(t, rng):
    seconds = rng.uniform(0.12, 0.45)
    notes = _steps(t, rng.uniform(130, 500) * 2 ** (rng.integers(0, 13, 40) / 12), seconds)
    return (_harmonics(notes, rng) if rng.random() < 0.7 else _sine(notes)) * np.exp(-6 * (t % seconds))


def _clicks(t, rng):
    impulses = (rng.random(len(t)) < rng.uniform(4, 20) / RATE) * rng.uniform(0.3, 1, len(t))
    return _hiss(t, rng) * signal.lfilter([1], [1, -np.exp(-1 / (RATE * rng.uniform(0.005, 0.08)))], impulses)


def _shifting_noise(t, rng):
    return sum(_hiss(t, rng) * _syllables(t, rng) for _ in range(3))


KINDS = {
    "hiss": _hiss,
    "hum": _hum,
    "tone": _tone,
    "keypad": _dtmf,
    "ringing": _ringing,
    "bell": _bell,
    "sweep": _sweep,
    "siren": _siren,
    "buzzer": _buzzer,
    "melody": _melody,
    "clicks": _clicks,
    "swelling noise": lambda t, rng: _hiss(t, rng) * _syllables(t, rng),
    "swelling hum": lambda t, rng: _hum(t, rng) * _syllables(t, rng),
    "swelling tone": lambda t, rng: _tone(t, rng) * _syllables(t, rng),
    "shifting noise": _shifting_noise,
}


def make(kind, rng):
    """Three to six seconds at RATE, at any level, over no hiss or some."""
    t = np.arange(rng.integers(3, 7) * RATE) / RATE
    sound = KINDS[kind](t, rng)
    sound = sound / (sound.std() + 1e-12) + rng.normal(size=len(t)) * rng.choice([0, 0.003, 0.03, 0.2])
    return (sound / np.abs(sound).max() * 10 ** rng.uniform(-2.5, -0.1)).astype(np.float32)
