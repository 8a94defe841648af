"""Refusals are worded for the command. Over HTTP, their advice must name options and routes instead."""

import re
from typing import Any

from fastapi.responses import JSONResponse

SWITCHES = {
    "adapt", "allow_repeats", "append", "force", "forced", "keep_words", "passphrase", "prompts", "replace",
}  # fmt: skip
VALUED = {
    "challenge", "channel", "cost", "end", "far", "format", "group", "limit", "method", "rate", "start",
    "speakers", "take", "to", "top", "version",
}  # fmt: skip
ROUTES = {
    "challenge": "POST /v1/speakers/{name}/challenge",
    "enroll": "POST /v1/speakers/{name}/enroll",
    "speakers groups": "GET /v1/groups",
    "speakers join": "POST /v1/speakers/{name}/join",
    "speakers list": "GET /v1/speakers",
    "speakers rollback": "POST /v1/speakers/{name}/rollback",
    "speakers show": "GET /v1/speakers/{name}",
    "speakers unlock": "POST /v1/speakers/{name}/unlock",
    "timeline": "POST /v1/timeline",
    "words list": "GET /v1/words/{user}",
    "words teach": "POST /v1/words/{user}/teach",
}
_FOR_THE_OPERATOR = "Ask whoever runs the server."

# A name in quotes, or a file's name at the start, is the caller's own text.
_CALLERS = re.compile(r"""^(?:(?!\. ).)*?: |(?<!\w)'(?:\\.|[^'\\])*'(?!\w)|"(?:\\.|[^"\\])*\"""")
_HELD = "\0"
_ASIDE_FOR_PYTHON = re.compile(r" \([^()]*(?:=True|=False|in Python)[^()]*\)")
_OPTION = re.compile(r"(?<![\w-])--(no-)?([a-z][a-z-]*)(?: (\d+(?:\.\d+)?|[A-Z]+\b))?")
_COMMAND = re.compile(
    rf"(?:\b([Rr])un )?`(?:voxkernel |(?=speakers |words ))({'|'.join(ROUTES)})(?: [A-Z.]+)*`"
)
_SHELL = re.compile(r"(?<![\w-])--[a-z]|[`|] ?voxkernel |pip install|VOXKERNEL_")


class Advising(JSONResponse):
    """JSON in which every refusal, at any depth, gives advice that a caller over HTTP can follow."""

    def render(self, content: Any) -> bytes:
        return super().render(_advised(content))


def for_http(message: str) -> str:
    """A sentence that only somebody with a shell on the server could follow gives way to one that says so."""
    held: list[str] = []

    def hold(own: re.Match[str]) -> str:
        held.append(own[0])
        return f"{_HELD}{len(held) - 1}{_HELD}"

    text = _ASIDE_FOR_PYTHON.sub("", _CALLERS.sub(hold, message.replace(_HELD, "")))
    text = _OPTION.sub(_as_query, _COMMAND.sub(_as_route, text))
    sentences = re.split(r"(?<=[.?]) (?=[A-Z])", text)
    kept = [sentence for sentence in sentences if not _SHELL.search(sentence)]
    text = " ".join(kept + [_FOR_THE_OPERATOR] * (len(kept) < len(sentences)))
    return re.sub(rf"{_HELD}(\d+){_HELD}", lambda place: held[int(place[1])], text)


def _as_query(option: re.Match[str]) -> str:
    negated, name, value = option[1], option[2].replace("-", "_"), option[3]
    if name in SWITCHES:
        return f"{name}={'false' if negated else 'true'}" + f" {value}" * bool(value)
    if name in VALUED:
        return f"{name}={value}" if value else f"`{name}`"
    return option[0]


def _as_route(command: re.Match[str]) -> str:
    return {"R": "Call ", "r": "call ", None: ""}[command[1]] + f"`{ROUTES[command[2]]}`"


def _advised(content: Any) -> Any:
    match content:
        case {"error": str(), "message": str(message)}:
            return {**content, "message": for_http(message)}
        case dict():
            return {key: _advised(value) for key, value in content.items()}
        case list():
            return [_advised(item) for item in content]
    return content
