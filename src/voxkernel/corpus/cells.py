"""What a cell of a list may say, in the spellings that people use."""

import math
import re
import unicodedata

from voxkernel.audio.headerless import SUFFIXES

SEXES = {
    **dict.fromkeys(("f", "female", "woman", "w", "female_feminine"), "f"),
    **dict.fromkeys(("m", "male", "man", "male_masculine"), "m"),
}
OTHER_SEXES = frozenset(
    ("u", "x", "o", "other", "non-binary", "intersex", "transgender", "do_not_wish_to_say")
)
UNSTATED = frozenset(("", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"))
LABELS = {
    **dict.fromkeys(("target", "tgt", "tar", "genuine", "same", "true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("nontarget", "non-target", "non_target", "non target", "non", "imp"), False),
    **dict.fromkeys(("impostor", "imposter", "different", "false", "no", "n", "0", "0.0", "-1"), False),
}
DECISIONS = {"accept": True, "reject": False}
SIDES = {"a": 1, "b": 2}
SPOOF = "spoof"  # ASVspoof's third label: neither a target nor another person
KEY_WORDS = frozenset(("target", "nontarget", "non-target", "tgt", "imp", "impostor", SPOOF))
_WITH_HEADER = {
    *("3gp", "aac", "ac3", "aif", "aifc", "aiff", "amr", "ape", "au", "avi", "caf", "flac", "m4a", "mka"),
    *("mkv", "mov", "mp2", "mp3", "mp4", "nist", "oga", "ogg", "opus", "rf64", "shn", "snd", "sph", "spx"),
    *("w64", "wav", "wave", "webm", "wma", "wv"),
}
_AUDIO_SUFFIXES = _WITH_HEADER | SUFFIXES.keys()


def composed(text: str) -> str:
    """The one Unicode form in which names are compared: NFC, plain spaces, and no invisible ones."""
    return re.sub("[\u00a0\u202f]", " ", re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)))


def is_audio_name(name: str, *, headerless: bool = True) -> bool:
    _, dot, suffix = name.rpartition(".")
    return bool(dot) and suffix.lower() in (_AUDIO_SUFFIXES if headerless else _WITH_HEADER)


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_audio_name(name) else name


def loose_name(name: str) -> str:
    """What is left of a path when toolkits have made ids of it: "a/b/c.wav" and "a--b--c" give "a-b-c"."""
    return re.sub(r"[/\\]|--", "-", without_suffix(split_side(name)[0]).removeprefix("./"))


def number(cell: str) -> float:
    """A number with a decimal point or comma; NaN if the cell is anything else."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def count(cell: str) -> float:
    """A whole number, perhaps with its thousands set apart; NaN if the cell is anything else."""
    value = number(re.sub(r"\D", "", cell) if re.fullmatch(r"\d{1,3}([.,' ]\d{3})+", cell) else cell)
    return value if value.is_integer() else math.nan


def seconds(cell: str) -> float:
    """Seconds from "83.5", "1:23.5" or "0:01:23.5"; NaN if the cell is anything else."""
    if not re.fullmatch(r"(\d{1,4}:){0,2}[^:-][^:]*", cell):
        return math.nan
    return sum(number(part) * 60**power for power, part in enumerate(reversed(cell.split(":"))))


def split_side(name: str) -> tuple[str, int | None]:
    """Take a channel off the end of a name, as in NIST's "call.sph:B"."""
    if side := re.search(r":([abAB]|[1-9]\d?)\Z", name):
        return name[: side.start()], SIDES.get(side[1].lower()) or int(side[1])
    return name, None
