"""A short tour in Firefox, over WebDriver BiDi: Playwright drives only its own build of it."""

import json
import os
import re
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

from tests.web.page.tab import PATIENCE
from voxkernel.service.demo import EXAMPLES

PREFERENCES = {  # its fake microphone plays a tone
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE / 1000))
        assert answer["type"] == "success", answer
        return answer["result"]

    def run(self, expression):
        options = {"target": {"context": self.context}, "awaitPromise": True, "userActivation": True}
        return self.send("script.evaluate", expression=expression, **options)["result"]

    def element(self, selector):
        return f"document.querySelector({selector!r})"

    def shows(self, selector, pattern):
        deadline = time.monotonic() + PATIENCE / 1000
        while not re.search(pattern, text := self.run(f"{self.element(selector)}?.innerText ?? ''")["value"]):
            assert time.monotonic() < deadline, self.run("document.body.innerText")["value"]
            time.sleep(0.2)
        return text

    def press(self, selector):
        self.run(f"{self.element(selector)}.click()")

    def fill(self, selector, text):
        field = self.element(selector)
        self.run(f"{field}.value = {text!r}; {field}.dispatchEvent(new Event('input'))")

    def give(self, recorder, *examples):
        chooser = self.run(self.element(f"#{recorder}-recorder input"))
        files = [str(EXAMPLES / f"{each}.opus") for each in examples]
        self.send("input.setFiles", context=self.context, element=chooser, files=files)

    def go(self, screen):
        self.press(f"nav a[href='#{screen}']")
        self.shows(f"#{screen}:not([hidden])", ".")


@pytest.fixture
def loudspeaker(tmp_path, unavailable):
    """Firefox processes no audio without a device to play it on. Gives the environment of a silent one."""
    program = shutil.which("pulseaudio") or unavailable("pulseaudio is not on PATH")
    environment = os.environ | {"HOME": str(tmp_path), "PULSE_RUNTIME_PATH": str(tmp_path / "pulse")}
    environment["PULSE_SERVER"] = f"unix:{tmp_path / 'pulse/native'}"
    modules = ["--load=module-null-sink", "--load=module-native-protocol-unix"]
    with subprocess.Popen([program, "-n", "--exit-idle-time=-1", *modules], env=environment) as process:
        yield environment
        process.terminate()


@pytest.fixture
def firefox(tmp_path, loudspeaker, unavailable):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or unavailable("firefox is not on PATH")
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()]
    (tmp_path / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port=0"]
    with subprocess.Popen(command, env=loudspeaker, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE / 1000) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_every_screen_works_in_firefox(firefox, server):
    url = f"{server.base_url}/#key={server.key}"
    firefox.send("browsingContext.navigate", context=firefox.context, url=url, wait="complete")
    firefox.shows("#enrol:not([hidden])", "Enrol a voice")
    firefox.fill("#enrol-name", "john")
    firefox.give("enrol", "john-5")
    firefox.shows("dialog", "john is enrolled already")
    firefox.press("dialog [value=append]")
    firefox.shows("#enrol-result", "from 4 recordings")

    firefox.go("verify")
    firefox.fill("#verify-name", "john")
    firefox.press("#verify-recorder .record")
    firefox.shows("#verify-recorder", r"Recording: [2-9]")
    firefox.press("#verify-recorder .record")
    firefox.shows("#verify-result", "No speech was heard")
    firefox.give("verify", "john-4")
    firefox.shows("#verify-result", "Accepted as john")

    firefox.go("who")
    firefox.give("timeline", "john-4")
    firefox.shows("#timeline-detail", "john")
    firefox.press("#who-listener .record")
    firefox.shows("#who-listener", r"Listening\.")

    firefox.go("people")
    firefox.shows("#person", "Login accepted")

    firefox.go("words")
    firefox.fill("#teach-word", "water")
    firefox.give("teach", "words/cori/water/1", "words/cori/water/2")
    firefox.shows("#words-list", r"water\s+2 takes")
