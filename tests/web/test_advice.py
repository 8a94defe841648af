import ast
import re
from pathlib import Path

import pytest

import voxkernel
from voxkernel import errors
from voxkernel.web import advice
from voxkernel.web.advice import for_http
from voxkernel.words.results import Refusal

SOURCE = Path(voxkernel.__file__).parent
BELOW_THE_SERVER = ["audio", "frontend", "passphrase", "service", "store", "system", "web", "words"]
COMMAND_LINE = re.compile(r"--[a-z]|`voxkernel |=True|pip install")


def text_of(node):
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(text_of(part) or "1" for part in parts)
    return None


def messages():
    """Every text in the source that is not a docstring, with 1 for what is filled in."""
    for path in (path for package in BELOW_THE_SERVER for path in (SOURCE / package).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        inner = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        if path.name != "advice.py":
            yield from filter(None, map(text_of, set(nodes) - inner - docstrings))


def test_no_message_in_the_source_reaches_a_caller_with_a_command_line():
    worded_for_the_command = list(filter(COMMAND_LINE.search, messages()))
    assert len(worded_for_the_command) > 15
    assert [text for text in worded_for_the_command if COMMAND_LINE.search(for_http(text))] == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Or run `voxkernel speakers unlock NAME`.", "Or call `POST /v1/speakers/{name}/unlock`."),
        ("If it is right, use --force (force=True).", "If it is right, use force=true."),
        ("Choose --channel 1 or --channel 2 (`channel` in Python).", "Choose channel=1 or channel=2."),
        ("Give --no-adapt, or its --rate.", "Give adapt=false, or its `rate`."),
        ("It is too old. Leave out --model.", "It is too old. Ask whoever runs the server."),
        ("a --force.wav: isn't '--x. A'. Use --append.", "a --force.wav: isn't '--x. A'. Use append=true."),
    ],
)
def test_advice_names_options_and_routes_and_leaves_the_callers_text(message, expected):
    assert for_http(message) == expected


def test_whatever_is_advised_exists(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}
    options = [option for route in routes.values() for option in route.get("parameters", ())]
    switches = {option["name"] for option in options if option["schema"].get("type") == "boolean"}
    assert set(advice.ROUTES.values()) <= routes.keys()
    assert switches >= advice.SWITCHES and {option["name"] for option in options} - switches >= advice.VALUED


def test_refusals_are_reworded_in_an_answer_too(client, monkeypatch):
    taken = client.upload("/v1/speakers/john/enroll", "john-4").json()
    assert "append=true" in taken["message"] and not COMMAND_LINE.search(taken["message"])

    def refuse(*_, **__):
        return [Refusal(file="a", error=errors.NeedsChannel.code, message="a: two talkers. Use --channel 1.")]

    monkeypatch.setattr(voxkernel.Words, "recognize_each", refuse)
    [refusal] = client.upload("/v1/words/john/recognize", "john-4", "john-5").json()
    assert refusal["message"] == "a: two talkers. Use channel=1."
