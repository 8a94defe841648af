"""Every refusal. A message names the file, the cause and the remedy; `code` never changes."""


class VoxkernelError(Exception):
    """A refusal that the caller can act on."""

    code = "failed"


class BadRequest(VoxkernelError):
    """The call itself is wrong: an option, a name or a path."""

    code = "bad_request"


class BadList(BadRequest):
    """A corpus, trial list, key or score file has faults."""

    code = "bad_list"


class BadRecipe(BadRequest):
    """A recipe has a misspelt key or an impossible value."""

    code = "bad_recipe"


class CorpusTooSmall(BadRequest):
    """There are too few speakers, recordings or trials to fit what was asked."""

    code = "corpus_too_small"


class UnsupportedRate(BadRequest):
    """The calibration data cannot vouch for so small a false-accept rate."""

    code = "unsupported_far"


class MissingSystem(BadRequest):
    """The model has no system for this job."""

    code = "missing_system"


class MissingExtra(BadRequest):
    """The job needs an optional dependency that is not installed."""

    code = "missing_extra"


class Forbidden(BadRequest):
    """The caller's key is limited to a group, and may not do this."""

    code = "forbidden"


class UnknownName(BadRequest):
    """Nobody, or no word, goes by this name."""

    code = "unknown_name"


class NameTaken(BadRequest):
    """The name is enrolled already."""

    code = "name_taken"


class TaughtAsAnother(NameTaken):
    """The recording is a take of another word."""

    code = "taught_as_another"


class StaleVersion(BadRequest):
    """The version that a rollback names is no longer the latest."""

    code = "stale_version"


class BadChallenge(BadRequest):
    """The challenge is unknown, used or out of time."""

    code = "bad_challenge"


class Locked(VoxkernelError):
    """The name was rejected too often in a row, and may not be tried for a while."""

    code = "locked"


class BadArchive(VoxkernelError):
    """A model, voiceprint or export is truncated, foreign or from a newer release."""

    code = "bad_archive"


class StoreError(VoxkernelError):
    """The store cannot be opened, read or written."""

    code = "store_error"


class ServerError(VoxkernelError):
    """A server did not answer a client, or refused for a reason that only HTTP has, which is its code."""

    code = "server_error"


class UnusableAudio(VoxkernelError):
    """A recording that must not be scored."""

    code = "unusable_audio"


class Unreadable(UnusableAudio):
    """Not audio that can be decoded."""

    code = "unreadable"


class NoAudio(UnusableAudio):
    """A container with no sound in it."""

    code = "no_audio"


class InvalidSamples(UnusableAudio):
    """NaN or infinite samples."""

    code = "invalid_samples"


class Clipped(UnusableAudio):
    """Recorded so loud that the voice is destroyed."""

    code = "clipped"


class NeedsChannel(UnusableAudio):
    """The channels hold different talkers."""

    code = "needs_channel"


class TooLarge(UnusableAudio):
    """Past a stated limit of length, size, channels or rate."""

    code = "too_large"


class NoSpeech(UnusableAudio):
    """Silence, noise or tones."""

    code = "no_speech"


class TooLittleSpeech(UnusableAudio):
    """Speech, but not enough of it."""

    code = "too_short"


class MixedSpeakers(UnusableAudio):
    """More than one voice, where there must be one."""

    code = "mixed_speakers"


class SeveralTakes(UnusableAudio):
    """More than one take in a file, and no sure way to part them."""

    code = "several_takes"


class RepeatedAudio(UnusableAudio):
    """An enrolment that holds one recording twice."""

    code = "repeated_audio"
