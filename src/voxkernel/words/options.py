"""The choices that a user has, and their defaults. The command reads them without loading numpy."""

from typing import Literal

Method = Literal["kernel", "dtw", "hmm"]

MIN_CONFIDENCE = 0.5
PAUSE_SECONDS = 0.8
GUARD_SECONDS = 10.0
CONFIRM_SECONDS = 10.0
MAX_SENTENCE = 500  # characters
MAX_TAKES = 2000  # in a vocabulary: every pair of takes is aligned
