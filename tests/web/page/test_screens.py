"""Each screen's jobs, from start to end, by mouse and keyboard, on a desk and on a phone."""

import re

from playwright.sync_api import expect

from tests.web.page.tab import HOSTILE, PHONE, takes
from tools import voices


def teach(server, *words):
    for word in words:
        server.upload("/v1/words/me/teach", *takes(word, 1, 2, 3), word=word).raise_for_status()


def test_enrol_verify_and_delete_under_a_hostile_name(visit, server, microphone, wav):
    microphone.write_bytes(wav("ljspeech-4"))
    tab = visit("enrol")
    page = tab.page
    assert server.key not in page.url
    tab["enrol-name"].fill(f"\N{LEFT-TO-RIGHT EMBEDDING}{HOSTILE}\N{RIGHT-TO-LEFT MARK}")
    tab["enrol-groups"].fill("home, work")
    tab.give("enrol", "ljspeech-1")
    tab.shows("enrol-result", "s more, please")
    tab.give("enrol", "ljspeech-2", "ljspeech-1")
    tab.shows("enrol-result", "In ljspeech-1.opus.")
    tab.check_usable()
    tab.give("enrol", "ljspeech-2", "ljspeech-3", "ljspeech-5")
    tab.shows("enrol-result", f"{HOSTILE} is enrolled")

    tab.button("Verify it").click()
    tab["verify-group"].select_option("home")
    tab["verify-far"].select_option("0.05")
    with tab.recording("verify", 5):
        pass
    tab.shows("verify-result", f"Accepted as {HOSTILE}")
    expect(page.get_by_role("img", name="above the threshold")).to_be_visible()
    tab.check_usable()
    tab["verify-recorder"].evaluate(
        """zone => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["not audio"], "notes.txt"));
            zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }"""
    )
    tab.shows("verify-result", "cannot be read as sound")
    expect(page.locator(".chart")).to_have_count(0)
    tab.give("verify", "john-4")
    tab.shows("verify-result", "not close enough")
    tab["verify-name"].fill("john")
    tab.give("verify", "john-4")
    tab.shows("verify-result", "john is not in home")

    page.set_viewport_size(PHONE)
    tab.go("people")
    expect(tab["person-name"]).to_have_text(HOSTILE)
    tab.button("Take out of work").click()
    tab.shows("person-result", "is out of work")
    tab.check_usable()
    assert page.locator("main img").count() == 0
    for answer, left in [("Cancel", "2 names"), ("Delete", "1 name")]:
        tab.button("Delete this person").click()
        tab.answer("with all history", answer)
        expect(tab["people-count"]).to_have_text(left)


def test_people_are_found_marked_and_unlocked(visit, server):
    server.upload("/v1/speakers/Zoë/enroll", "cori-1")
    server.upload("/v1/identify", "john-4")
    for _ in range(10):
        server.upload("/v1/speakers/john/verify", "cori-2")
    server.upload("/v1/speakers/Zoë/verify", "john-5")
    tab = visit("people")
    tab["people-filter"].fill("ZOE")
    expect(tab["people-count"]).to_have_text("1 name")
    tab.page.get_by_role("button", name=re.compile("Zoë ?Unfinished")).click()
    tab.shows("person", "Login rejected")
    expect(tab.button("Unlock")).to_have_count(0)
    tab.button("Put in a group").click()
    tab.answer("Put Zoë in a group", "Add", "home")
    tab.shows("person", "Take out of home")

    tab["people-filter"].fill("")
    tab.page.get_by_role("button", name=re.compile("john ?Locked")).click()
    tab.button("Unlock").click()
    tab.shows("person", "Unlocked")
    expect(tab.button("Unlock")).to_have_count(0)
    tab.button("Show earlier").click()
    events = tab["person"].locator("td:first-child")
    expect(events.last).to_have_text("Enrolled")
    assert set(events.all_inner_texts()) >= {"Locked", "Login refused while locked", "Found in a search"}


def test_challenges_are_enrolled_word_by_word_and_answered(visit, tmp_path, write_wav):
    def said(words, take):
        write_wav(tmp_path / "said.wav", voices.prompts("john", words, take, 0.0), voices.RATE)
        return "said.wav", (tmp_path / "said.wav").read_bytes()

    tab = visit("enrol")
    tab["enrol-name"].fill("john")
    tab.page.get_by_label("Challenges").check()
    tab["enrol-words"].fill(", ".join(voices.PROMPTS))
    for word in voices.PROMPTS:
        tab.shows("enrol-prompt", f"Say “{word}”")
        tab.give("enrol", *(said([word], take) for take in (1, 2, 3)))
    tab.answer("john is enrolled already", "Add to it")
    tab.button("Verify it").click()
    tab["verify-method"].select_option("Challenges")
    for order, verdict in [(list, "Accepted as john"), (reversed, "not the words that were asked for")]:
        tab.button("Get words to say").click()
        asked = tab["verify-prompt"].locator("blockquote").inner_text().removeprefix("Say: ").split(", ")
        tab.give("verify", said(list(order(asked)), 4))
        tab.shows("verify-result", verdict)


def test_who_is_this_from_a_clip_a_recording_and_live(visit, server, microphone, wav):
    server.upload("/v1/speakers/lj/enroll", "ljspeech-1", "ljspeech-2", "ljspeech-3", group="home")
    tab = visit("who")
    tab.give("who", "john-4")
    expect(tab["who-result"].locator("strong")).to_have_text("john")
    tab["who-group"].select_option("home")
    expect(tab["who-result"]).to_be_empty()
    tab.give("who", "john-4")
    tab.shows("who-result", "Nobody")

    tab.give("timeline", ("meeting.wav", wav("john-4", 1, "ljspeech-4", "ljspeech-5", 1, "john-5")))
    tab.shows("timeline-result", "2 speakers in meeting.wav")
    tab.shows("timeline-detail", "(not recognised)")
    tab.page.locator(".turn.enrolled").first.click()
    expect(tab["timeline-player"]).to_have_js_property("paused", False)
    assert (
        tab["timeline-player"].evaluate(
            "player => player.played.length ? player.played.start(0) : player.currentTime"
        )
        > 3
    )
    tab.page.set_viewport_size(PHONE)
    tab.check_usable()

    microphone.write_bytes(wav("ljspeech-4", 5))
    tab.button("Listen live").click()
    tab.shows("live-detail", "lj0:0")
    tab.unplug()
    tab.shows("live-result", "The microphone was unplugged")


def test_verifying_as_one_speaks(visit, microphone, wav):
    microphone.write_bytes(wav("john-4", "john-5"))
    tab = visit("verify")
    tab["verify-name"].fill("john")
    tab.button("Verify as I speak").click()
    tab.shows("verify-result", "Accepted as john")
    assert tab.microphones() == ["ended"]


def test_words_by_keyboard_on_a_dark_phone(visit, server, microphone, wav):
    microphone.write_bytes(wav(1, *takes("music", 4), 1))
    tab = visit("words", key=None)
    page = tab.page
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    tab.shows("key-result", "does not know this key")
    page.get_by_label("Key").fill(server.key)
    page.keyboard.press("Enter")
    for word, folder in [("water", "water"), (HOSTILE, "music")]:
        tab["teach-word"].fill(word)
        tab.give("teach", *takes(folder, 1, 2, 3))
        tab.shows("teach-result", f"“{word}” has 3 takes")

    tab["words-user"].focus()
    for key in ["Tab", "Tab", "Space", *["Tab"] * 6, "Enter"]:  # stop by itself, then on to "Record to try"
        page.keyboard.press(key)
    expect(tab["try-result"].locator("strong")).to_have_text(HOSTILE)
    expect(tab.button("Record to try")).to_be_focused()
    page.get_by_text("Takes, name and sentence").first.press("Enter")
    tab.check_usable()

    tab.button("I said “water”").press("Enter")
    tab.shows("try-result", "“water” has 4 takes")
    expect(tab.button("Record to try")).to_be_focused()
    tab.button("Undo this take").press("Enter")
    tab.shows("try-result", "Undone")

    late = "[0, 0, 0, 0, 0, 5, 9, 0].map(power => ({ power }))"
    kept = page.evaluate(f"import('./page/tape.js').then(module => module.loudestRun({late}, 3))")
    assert [block["power"] for block in kept] == [0, 5, 9]


def test_takes_are_heard_moved_and_removed_and_advice_is_followed(visit, server, microphone, wav):
    teach(server, "water", "music", "coffee", "window")
    server.upload("/v1/words/me/teach", *takes("coffee", 4, voice="john"), word="zebra")
    microphone.write_bytes(wav(*takes("music", 4), 3))
    tab = visit("words")
    tab["teach-word"].fill("water")
    tab.page.get_by_label("Let me hear a take").check()
    with tab.recording("teach", 2):
        pass
    expect(tab["teach-recorder"].locator("audio")).to_have_js_property("readyState", 4)
    assert len(server.get("/v1/words/me").json()[2]["takes"]) == 3
    tab.button("Send it").click()
    tab.shows("teach-result", "“water” has 4 takes")

    tab.button("Check these words").click()
    tab.button("Move it to “music”").click()
    tab.shows("words-result", "“music” has 4 takes")
    tab.shows("words-result", "takes recognised")
    expect(tab.button("Move it to “music”")).to_have_count(0)

    tab.page.locator("[data-key=music] summary").click()
    tab.button("Move take 1 of music").click()
    tab.answer("Move this take", "Move it", "tune")
    tab.shows("words-result", "“tune” has 1 take")
    tab.button("Remove take 2 of music").click()
    tab.answer("Remove this take", "Remove it")
    tab.shows("words-result", "is removed")
    tab.button("Rename music").click()
    tab.answer("Rename “music”", "Rename", "radio")
    tab.shows("words-result", "is now “radio”")

    tab.give("try", *takes("window", 4))
    tab["try-correction"].get_by_text("Another word", exact=True).click()
    expect(tab.page.get_by_role("button", name="I said")).to_have_count(5)
    words = {each["word"]: len(each["takes"]) for each in server.get("/v1/words/me").json()}
    assert words == {"coffee": 3, "radio": 2, "tune": 1, "water": 3, "window": 3, "zebra": 1}


def test_a_persons_words_are_saved_erased_and_brought_back(visit, server):
    teach(server, "water")
    before, tab = server.get("/v1/words/me").json(), visit("words")
    with tab.page.expect_download() as download:
        tab.button("Save a copy").click()
    assert download.value.suggested_filename == "me.words"
    tab.button("Erase all these words").click()
    tab.answer("Erase all the words of me?", "Erase them")
    expect(tab["words-people"]).to_be_empty()
    assert server.get("/v1/words").json() == []
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Bring back a copy").click()
    chooser.value.set_files(download.value.path())
    tab.shows("words-result", "me has 1 word")
    assert server.get("/v1/words/me").json() == before


def test_hands_free_shows_the_word_speaks_its_sentence_and_outlives_the_connection(
    visit, server, microphone, wav
):
    teach(server, "water", "music")
    microphone.write_bytes(wav(2, *takes("water", 4), 5))
    tab = visit("words")
    tab.page.locator("[data-key=water] summary").click()
    tab.button("Sentence of water").click()
    tab.answer("What should “water” say", "Save", "A glass of water, please.")
    tab.shows("words-list", "A glass of water")
    tab.button("Listen all the time").click()
    expect(tab["listen-result"].locator("strong")).to_have_text("water")
    assert tab.page.evaluate("spoken") == ["A glass of water, please."]
    tab.button("I said “music”").click()
    tab.shows("listen-result", "“music” has 4 takes")
    with tab.page.expect_websocket() as again:
        tab.page.evaluate("sockets[0].close()")  # as when the network drops it
    assert server.key not in again.value.url
    tab.shows("listen-listener", "Listening.")
    tab["words-user"].fill("bob")
    expect(tab["listen-result"]).to_be_empty()
    assert tab.microphones() == ["ended"]
