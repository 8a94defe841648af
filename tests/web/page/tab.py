"""A browser tab, used as a person would, on a network that the test can slow down or cut."""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from voxkernel.service.demo import EXAMPLES

PATIENCE = 60_000  # ms
DESK, PHONE = {"width": 1280, "height": 720}, {"width": 320, "height": 640}
HOSTILE = '<img src=x onerror="alert(1)">/&'
FOR_PROGRAMMERS = re.compile(r"(^|\s)--\w|=True|\\[ux][0-9a-f]{2}|`|undefined|\bnull\b|NaN")
# Notes each microphone and socket that is opened, and each sentence that is spoken.
WATCH = """
    window.tracks = [];
    window.sockets = [];
    window.spoken = [];
    window.WebSocket = class extends WebSocket {
        constructor(url) {
            sockets.push(super(url));
        }
    };
    const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
    if (open) navigator.mediaDevices.getUserMedia = async (wanted) => {
        const stream = await open(wanted);
        tracks.push(...stream.getTracks());
        return stream;
    };
    speechSynthesis.speak = (utterance) => spoken.push(utterance.text);
"""


def takes(word, *numbers, voice="cori"):
    return [f"words/{voice}/{word}/{number}" for number in numbers]


class Tab:
    def __init__(self, page):
        self.page, self.origin, self.faults = page, None, []
        page.set_default_timeout(PATIENCE)
        page.add_init_script(WATCH)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", self._asked)
        page.on("console", self._logged)
        page.on("request", lambda sent: self.origin in sent.url or self.faults.append(sent.url))

    def _asked(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(dialog.message)
        dialog.accept()

    def _logged(self, line):
        if line.type == "error" and not re.match("Failed to load resource|WebSocket connection", line.text):
            self.faults.append(line.text)

    def open(self, origin, screen, key):
        self.origin, self.faults = origin, []
        self.page.goto(f"{self.origin}/#key={key}" if key else f"{self.origin}/#{screen}")
        if key:
            self.go(screen)
        return self

    def reset(self):
        page = self.page
        page.unroute_all()
        page.context.set_offline(False)
        page.evaluate("sessionStorage.clear(), localStorage.clear()")
        page.goto("about:blank")
        page.set_viewport_size(DESK)
        page.emulate_media(color_scheme="light")

    def go(self, screen):
        self.page.locator(f"nav a[href='#{screen}']").click()
        expect(self[screen]).to_be_visible()

    def __getitem__(self, element_id):
        return self.page.locator(f"#{element_id}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def shows(self, element_id, text):
        expect(self[element_id]).to_contain_text(text)

    def answer(self, question, button, text=None):
        dialog = self.page.get_by_role("dialog", name=question)
        if text is not None:
            dialog.locator("input").fill(text)
        dialog.get_by_role("button", name=button, exact=True).click()

    def give(self, recorder, *audio):
        """Each audio is the name of an example, or a file's name and bytes."""
        files = [
            (f"{each.replace('/', '-')}.opus", (EXAMPLES / f"{each}.opus").read_bytes())
            if isinstance(each, str)
            else each
            for each in audio
        ]
        payloads = [{"name": name, "mimeType": "audio/ogg", "buffer": data} for name, data in files]
        self[f"{recorder}-recorder"].locator("input").set_input_files(payloads)

    @contextmanager
    def recording(self, recorder, seconds):
        """The block runs while the microphone is open. Stop is pressed when `seconds` have been heard."""
        self[f"{recorder}-recorder"].locator(".record").click()
        self.shows(f"{recorder}-recorder", "Recording:")
        yield
        self.hears(recorder, seconds)
        self.button("Stop recording").click()

    def hears(self, recorder, seconds):
        self.shows(f"{recorder}-recorder", re.compile(rf"Recording: ([{seconds}-9]|\d\d) s"))

    @contextmanager
    def slow(self, path):
        """The next request for `path` waits until the block ends."""
        held = []
        self.page.route(re.compile(path), lambda route: held.append(route), times=1)
        yield
        for _ in range(PATIENCE // 20):
            if held:
                break
            self.page.wait_for_timeout(20)
        with self.page.expect_response(held[0].request.url):
            held[0].continue_()

    @contextmanager
    def offline(self):
        self.page.context.set_offline(True)
        yield
        self.page.context.set_offline(False)

    def microphones(self):
        """The state of each that has been opened."""
        return self.page.evaluate("tracks.map(track => track.readyState)")

    def unplug(self):
        """As a browser does when the device goes."""
        self.page.evaluate("tracks.forEach(track => (track.stop(), track.dispatchEvent(new Event('ended'))))")

    def check_usable(self):
        page = self.page
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        targets = page.locator(":is(button, a, select, label, summary):visible")
        assert min(targets.evaluate_all("all => all.map(each => each.offsetHeight)")) >= 48
        assert not FOR_PROGRAMMERS.search(page.locator("body").inner_text())
