"""The sequential test of a live verification: when to look at the speech so far, and at what rate.

Each look is another chance for a stranger, so the looks share the false-accept rate between them, as interim
analyses of a clinical trial do (Pocock 1977). They hear much the same speech, so their shares may add up to
a little over one. `tools/measure_live.py` measures the rate that results.
"""

LOOKS = (2.0, 3.0, 4.5, 6.5, 9.0)  # seconds of speech
LAST_LOOK = 13.0  # calibration has seen no longer attempts
INTERIM_SHARE = 1 / 7
_SPENT_BY_EACH = 0.11  # what an interim look takes from the last one's share

_HOPELESS_SECONDS, _HOPELESS_SCORE = 4.5, -1.0  # a log likelihood ratio


def next_look(seconds: float) -> float:
    """The speech that the look after one at `seconds` waits for."""
    return next((look for look in LOOKS if look > seconds), LAST_LOOK)


def last_share(looks_taken: int) -> float:
    """The share of the rate that is left for the last look, whenever that comes."""
    return 1 - _SPENT_BY_EACH * looks_taken


def is_hopeless(seconds: float, score: float) -> bool:
    """Whether to reject now. That can only lower the false-accept rate."""
    return seconds >= _HOPELESS_SECONDS and score < _HOPELESS_SCORE
