"""Audio with no header, as telephone systems store and send it: its formats, and their decoding."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import cast

import av

from voxkernel.audio.sound import MAX_RATE, MIN_RATE
from voxkernel.errors import BadRequest, Unreadable

HEAD_BYTES = 32  # enough to tell whether a file has a header


@dataclass(frozen=True)
class Headerless:
    """What a header would have said. There is always one channel."""

    codec: str  # FFmpeg's name
    rate: int = 0  # 0 where no rate is usual, so it must be given
    unit_bytes: int = 1  # the least that can be decoded alone
    unit_samples: int = 1

    def frames(self, chunks: Iterable[bytes], name: str) -> Iterator[av.AudioFrame]:
        """Decode bytes as they come, wherever they were cut."""
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(self.codec, "r"))
        decoder.sample_rate, decoder.layout = self.rate, av.AudioLayout("mono")
        held = b""
        for chunk in chunks:
            held += chunk
            if whole := len(held) - len(held) % self.unit_bytes:
                try:
                    yield from decoder.decode(av.Packet(held[:whole]))
                except av.FFmpegError as error:
                    raise Unreadable(f"{name}: unreadable: not {self.codec}. Check its --format.") from error
                held = held[whole:]


_PCM = Headerless("pcm_s16le", unit_bytes=2)
_ULAW = Headerless("pcm_mulaw", 8000)
_ALAW = Headerless("pcm_alaw", 8000)
_G722 = Headerless("g722", 16_000, unit_samples=2)
_SLN_RATES = {"": 8000, "44": 44_100} | {str(khz): khz * 1000 for khz in (12, 16, 24, 32, 48, 96, 192)}

# Each of these names is also a suffix that tells the whole format. Most are Asterisk's.
SUFFIXES = {
    **dict.fromkeys(("ulaw", "mulaw", "ul", "ulw", "mu", "pcmu"), _ULAW),
    **dict.fromkeys(("alaw", "al", "alw", "pcma"), _ALAW),
    **{f"sln{khz}": replace(_PCM, rate=rate) for khz, rate in _SLN_RATES.items()},
    "g722": _G722,
    "g729": Headerless("g729", 8000, 10, 80),
    "gsm": Headerless("gsm", 8000, 33, 160),
    "vox": Headerless("adpcm_ima_oki", 8000, unit_samples=2),
}
FORMATS = {
    **SUFFIXES,
    **{f"slin{khz}": SUFFIXES[f"sln{khz}"] for khz in _SLN_RATES},
    **dict.fromkeys(("pcm", "pcm16", "s16le", "s16", "linear16", "raw"), _PCM),
    **dict.fromkeys(("g711u", "g711ulaw"), _ULAW),
    **dict.fromkeys(("g711a", "g711alaw"), _ALAW),
    **{
        kind: Headerless(f"pcm_{kind}", unit_bytes=size)
        for kind, size in {"u8": 1, "s8": 1, "s16be": 2, "s24le": 3, "s32le": 4, "f32le": 4}.items()
    },
}

_HEADER = re.compile(
    rb"(RIF[FX]|RF64|BW64)....(WAVE|AVI )|riff\x2e\x91|FORM....AIF|\x00...(ftyp|moov|mdat)|ID3[\x02-\x04]\x00"
    rb"|fLaC[\x00\x80]|OggS\x00|NIST_1A|\.snd\x00|caff\x00|#!AMR|wvpk...\x00|MAC .\x0f|ajkg[\x01-\x03]"
    rb"|FLV\x01|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75",  # the last two are Matroska and ASF
    re.DOTALL,
)
_FRAMED = (
    ".aac",
    ".ac3",
    ".mp2",
    ".mp3",
    ".mpeg",
    ".mpg",
    ".ts",
)  # no header, but each frame describes itself
_ARCHIVE = re.compile(rb'.{4}\0{4}\{"', re.DOTALL)


def is_archive(head: bytes) -> bool:
    """Whether these bytes begin a model or an export, which share `.vox` with Dialogic's audio."""
    return _ARCHIVE.match(head) is not None


def headerless(
    head: bytes, name: str, format: str | None = None, rate: int | None = None
) -> Headerless | None:
    """How to decode audio that starts with `head`; None if FFmpeg is to tell that from the content.

    A header outranks `format` and `rate`, so one call can take files of both sorts. They outrank the suffix.
    """
    format = format or format_by_suffix(name)
    kind = _named(format) if format else None
    if rate is not None and not (isinstance(rate, Integral) and MIN_RATE <= rate <= MAX_RATE):
        raise BadRequest(f"The rate is in Hz, from {MIN_RATE} to {MAX_RATE}, not {rate!r}.")
    if _HEADER.match(head) or name.lower().endswith(_FRAMED) or (kind is None and rate is None):
        return None
    if is_archive(head):
        raise Unreadable(f"{name}: unreadable: this is a model or an export, not audio. Name a recording.")
    kind = kind or _PCM
    if rate is not None and kind is not _G722:  # always 16 kHz, though SDP calls it 8
        return replace(kind, rate=int(rate))
    if not kind.rate:
        raise BadRequest(f"{name}: {format} has no usual sample rate. Give it, as in --rate 16000.")
    return kind


def format_by_suffix(name: str) -> str | None:
    _, dot, suffix = name.lower().rpartition(".")
    return suffix if dot and suffix in SUFFIXES else None


def _named(format: str) -> Headerless:
    kind = FORMATS.get(re.sub(r"^(audio/(x-)?|pcm_)|[-_. ]", "", str(format).lower()))
    if kind is None:
        raise BadRequest(
            f"There is no format {format!r}. Choose pcm, ulaw, alaw, sln, sln16, g722, g729, gsm, vox, u8, "
            "s16be, s24le, s32le or f32le. A file with a header, such as WAV or MP3, needs no format."
        )
    return kind
