"""What a recognised word does: the sentence that it stands for, and a program to run or a webhook to call."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from voxkernel.archive import stored
from voxkernel.errors import BadRequest, VoxkernelError

PATIENCE_SECONDS = 10.0
_STANDARD_ERROR = 2  # a program's output goes here: standard output is for the commands
_WINDOWS_VOICE = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; Add-Type -AssemblyName System.Speech; "
    "(New-Object Speech.Synthesis.SpeechSynthesizer).Speak([Console]::In.ReadToEnd())"
)
# Each speaks its standard input, so a sentence can never be taken for an option.
_VOICES = {"darwin": ("say",), "win32": ("powershell", "-NoProfile", "-Command", _WINDOWS_VOICE)}
_VOICE = _VOICES.get(sys.platform, ("espeak-ng", "--stdin"))
_LONGEST_SPEECH_SECONDS = 60


class ActionFailed(VoxkernelError):
    """A word was heard, but its program, webhook or speech failed."""

    code = "action_failed"


@stored("word-program")
@dataclass(frozen=True)
class Program:
    """A program and its fixed arguments. No shell sees them, and nothing that was heard is added."""

    arguments: Sequence[str]
    kind: ClassVar[Literal["program"]] = "program"

    def checked(self) -> Program:
        """With the program's full path, so that it is the same one wherever listening starts."""
        if isinstance(self.arguments, str) or not self.arguments:
            raise BadRequest("Give the program and its arguments as a list, such as ['mpc', 'play'].")
        name, *rest = map(str, self.arguments)
        if (found := shutil.which(os.path.expanduser(name))) is None:  # noqa: PTH111 - Path would drop a "./"
            raise BadRequest(f"{name}: no such program, or it may not be run. Give its full path.")
        return Program((str(Path(found).absolute()), *rest))

    def __str__(self) -> str:
        return f"run {shlex.join(self.arguments)}"

    def __call__(self, details: Mapping[str, object]) -> None:
        """One that is still at work after PATIENCE_SECONDS, such as a music player, is left to go on."""
        try:
            process = subprocess.Popen(self.arguments, stdin=subprocess.DEVNULL, stdout=_STANDARD_ERROR)
        except (OSError, ValueError) as error:
            raise ActionFailed(f"{self.arguments[0]} did not start ({error}).") from error
        with suppress(subprocess.TimeoutExpired):
            if status := process.wait(PATIENCE_SECONDS):
                raise ActionFailed(f"{self.arguments[0]} ended with status {status}.")


@stored("word-webhook")
@dataclass(frozen=True)
class Webhook:
    """An address to POST the command to, as JSON. Redirects are not followed."""

    url: str
    kind: ClassVar[Literal["webhook"]] = "webhook"

    def checked(self) -> Webhook:
        with suppress(ValueError):
            parts = urlsplit(self.url)
            plain = all("!" <= letter <= "~" for letter in self.url) and "@" not in parts.netloc
            if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return self
        raise BadRequest(
            "A webhook is an http:// or https:// address, with no login in it. "
            "Percent-encode any space or accent."
        )

    def __str__(self) -> str:
        """Without the path, which is often the secret."""
        return f"call {urlsplit(self.url).netloc}"

    def __call__(self, details: Mapping[str, object]) -> None:
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

        parts = urlsplit(self.url)
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        try:
            with closing(connect(parts.netloc, timeout=PATIENCE_SECONDS)) as connection:
                connection.request("POST", target, json.dumps(details), {"Content-Type": "application/json"})
                status = connection.getresponse().status
        except (OSError, HTTPException, ValueError) as error:
            raise ActionFailed(f"{parts.netloc} did not answer ({error}).") from error
        if not 200 <= status < 300:
            raise ActionFailed(f"{parts.netloc} answered with status {status}.")


type Action = Program | Webhook


@stored("word-meaning")
@dataclass(frozen=True)
class Meaning:
    sentence: str | None = None
    action: Action | None = None
    confirm: bool = False  # whether the word counts only once it is confirmed


def speak(sentence: str) -> None:
    """Aloud, in the system's own voice."""
    try:
        subprocess.run(
            _VOICE, input=sentence.encode(), capture_output=True, check=True, timeout=_LONGEST_SPEECH_SECONDS
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise ActionFailed(
            f"it was not spoken ({error}). Check that {_VOICE[0]} is installed and can be heard."
        ) from error
