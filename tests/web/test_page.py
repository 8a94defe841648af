"""The page in headless Chromium, with a WAV as its microphone."""

import re
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from voxkernel.service.demo import EXAMPLES

HOSTILE = '<img src=x onerror="alert(1)">/&'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 60_000  # ms

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def visit(client, tmp_path, unavailable):
    chromium = shutil.which("chromium") or unavailable("chromium is not on PATH")

    @contextmanager
    def visit(microphone, **context):
        (tmp_path / "microphone.wav").write_bytes(microphone)
        fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        fake.append(f"--use-file-for-fake-audio-capture={tmp_path / 'microphone.wav'}%noloop")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + fake)
            page, faults = browser.new_page(base_url=str(client.base_url), **context), []
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
            page.on("console", lambda line: "violates" in line.text and faults.append(line.text))
            page.on(
                "request", lambda sent: sent.url.startswith(str(client.base_url)) or faults.append(sent.url)
            )
            yield page
            assert not faults

    return visit


def check_accessible(page):
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    targets = page.locator("button:visible, a:visible, select:visible, label:visible")
    assert min(targets.evaluate_all("all => all.map(each => each.offsetHeight)")) >= 48


def choose(page, recorder, *examples):
    page.locator(f"#{recorder}-recorder input").set_input_files([EXAMPLES / f"{e}.opus" for e in examples])


def test_enrol_verify_and_delete_under_a_hostile_name(visit, client, wav):
    with visit(wav("ljspeech-4")) as page:
        page.goto(f"/#key={client.key}")
        page.locator("#enrol-name").fill(HOSTILE)
        assert client.key not in page.url
        progress = page.locator("#enrol-result")
        choose(page, "enrol", "ljspeech-1")
        expect(progress).to_contain_text("s more, please")
        check_accessible(page)
        choose(page, "enrol", "ljspeech-1")
        expect(progress).to_contain_text("Make a new one")
        choose(page, "enrol", "ljspeech-2", "ljspeech-3", "ljspeech-5")
        expect(progress).to_contain_text(f"{HOSTILE} is enrolled")

        page.get_by_role("button", name="Verify it").click()
        page.locator("#verify-far").select_option("0.05")
        page.get_by_role("button", name="Record to verify").click()
        expect(page.locator("#verify-recorder")).to_contain_text(re.compile(r"Recording: ([5-9]|\d\d) s"))
        page.get_by_role("button", name="Stop recording").click()
        expect(page.locator("#verify-result")).to_contain_text(f"Accepted as {HOSTILE}")
        expect(page.get_by_role("img", name="above the threshold")).to_be_visible()
        check_accessible(page)

        page.locator("#verify-recorder").evaluate(
            """zone => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File(["not audio"], "notes.txt"));
                zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }"""
        )
        expect(page.locator("#verify-result")).to_contain_text("cannot be read as sound")
        expect(page.locator(".chart")).to_have_count(0)
        choose(page, "verify", "john-4")
        expect(page.locator("#verify-result")).to_contain_text("Not accepted")

        page.set_viewport_size({"width": 320, "height": 640})
        page.get_by_role("link", name="People").click()
        expect(page.locator("#person-name")).to_have_text(HOSTILE)
        expect(page.get_by_role("table", name="Latest attempts")).to_contain_text("Rejected")
        check_accessible(page)
        assert page.locator("main img").count() == 0
        for answer, left in [("Cancel", "2 names"), ("Delete", "1 name")]:
            page.get_by_role("button", name="Delete this person").click()
            page.get_by_role("dialog").get_by_role("button", name=answer).click()
            expect(page.locator("#people-count")).to_have_text(left)


def test_words_by_keyboard_on_a_dark_phone(visit, client, wav):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with visit(wav(1, "words/cori/music/4", 1), **phone) as page:
        page.goto("/#words")
        page.get_by_label("Key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#key-result")).to_contain_text("does not know this key")
        page.get_by_label("Key").fill(client.key)
        page.keyboard.press("Enter")
        for word, folder in [("water", "water"), (HOSTILE, "music")]:
            page.locator("#teach-word").fill(word)
            choose(page, "teach", *(f"words/cori/{folder}/{take}" for take in (1, 2, 3)))
            expect(page.locator("#teach-result")).to_contain_text(f"“{word}” has 3 takes")

        page.locator("#words-user").focus()
        for key in ["Tab", "Space", *["Tab"] * 5, "Enter"]:  # hands-free, then on to "Record to try"
            page.keyboard.press(key)
        expect(page.locator("#try-result strong")).to_have_text(HOSTILE)
        expect(page.get_by_role("button", name="Record to try")).to_be_focused()
        check_accessible(page)

        page.get_by_role("button", name="I said “water”").press("Enter")
        expect(page.locator("#try-result")).to_contain_text("“water” has 4 takes")
        page.get_by_role("button", name="Undo this take").last.press("Enter")
        expect(page.locator("#try-result")).to_contain_text("forgotten")
        page.get_by_role("button", name="Check these words").press("Enter")
        expect(page.locator("#words-result")).to_contain_text("of 6 takes recognised")

        late = "[0, 0, 0, 0, 0, 5, 9, 0].map(power => ({ power }))"
        kept = page.evaluate(f"import('./page/microphone.js').then(module => module.loudestRun({late}, 3))")
        assert [block["power"] for block in kept] == [0, 5, 9]
