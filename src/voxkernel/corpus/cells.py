"""What a cell of a list may say, in the spellings that people use."""

import math
import re
import unicodedata

SEXES = {
    **dict.fromkeys(("f", "female", "woman", "w"), "f"),
    **dict.fromkeys(("m", "male", "man"), "m"),
}
UNSTATED = frozenset(("", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"))
LABELS = {
    **dict.fromkeys(("target", "tgt", "tar", "genuine", "same", "true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("nontarget", "non-target", "non_target", "non target", "non", "imp"), False),
    **dict.fromkeys(("impostor", "imposter", "different", "false", "no", "n", "0", "0.0", "-1"), False),
}
DECISIONS = {"accept": True, "reject": False}
SIDES = {"a": 1, "b": 2}
_AUDIO_SUFFIX = re.compile(
    r"\.(3gp|aac|ac3|aif|aifc|aiff|amr|ape|au|avi|caf|flac|gsm|m4a|mka|mkv|mov|mp2|mp3|mp4"
    r"|nist|oga|ogg|opus|rf64|shn|snd|sph|spx|w64|wav|wave|webm|wma|wv)\Z",
    re.IGNORECASE,
)


def composed(text: str) -> str:
    """The one Unicode form in which names are compared: NFC, plain spaces, and no invisible ones."""
    return re.sub("[\u00a0\u202f]", " ", re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)))


def is_audio_name(name: str) -> bool:
    return _AUDIO_SUFFIX.search(name) is not None


def number(cell: str) -> float:
    """A number with a decimal point or comma; NaN if the cell is anything else."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return math.nan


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
