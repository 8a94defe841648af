"""Whatever changes while the page is at work, it acts on the right person and loses nothing."""

import pytest
from playwright.sync_api import expect

from tests.web.page.tab import takes
from voxkernel.web.settings import Settings


def files_of(server, name):
    return server.get(f"/v1/speakers/{name}").json()["files"]


def words_of(server, user):
    answer = server.get(f"/v1/words/{user}")
    return {each["word"]: len(each["takes"]) for each in answer.json()} if answer.is_success else {}


@pytest.fixture
def two_people(server):
    for user, voice in [("ann", "cori"), ("bob", "john")]:
        for word in ("water", "music"):
            server.upload(f"/v1/words/{user}/teach", *takes(word, 1, 2, voice=voice), word=word)


def words_tab(visit, user):
    tab = visit("words")
    tab["words-user"].fill(user)
    tab.shows("words-heading", user)
    return tab


def test_a_finished_enrolment_is_not_added_to_unasked(visit, server):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    tab.give("enrol", "ljspeech-1")
    tab.shows("enrol-result", "s more, please")
    tab.give("enrol", "ljspeech-2", "ljspeech-3", "ljspeech-5")
    tab.shows("enrol-result", "ann is enrolled")
    tab.give("enrol", "cori-1")
    tab.answer("ann is enrolled already", "Cancel")
    tab.shows("enrol-result", "Nothing was changed for ann")
    assert files_of(server, "ann") == 4
    tab.give("enrol", "cori-1")
    tab.answer("ann is enrolled already", "Replace it")
    tab.shows("enrol-result", "from 1 recording")


def test_an_unfinished_enrolment_that_somebody_replaced_is_not_added_to_unasked(visit, server):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    tab.give("enrol", "ljspeech-1")
    tab.shows("enrol-result", "s more, please")
    server.delete("/v1/speakers/ann")
    server.upload("/v1/speakers/ann/enroll", "cori-1")
    tab.give("enrol", "ljspeech-2")
    tab.answer("ann is enrolled already", "Cancel")
    assert files_of(server, "ann") == 1


def test_a_name_changed_during_an_upload_is_asked_about(visit, server):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    with tab.slow("/enroll"):
        tab.give("enrol", "john-4")
        tab["enrol-name"].fill("john")
    tab.shows("enrol-recorder", "Earlier, for ann")
    expect(tab["enrol-result"]).to_be_empty()
    tab.give("enrol", "john-5")
    tab.answer("john is enrolled already", "Cancel")
    assert (files_of(server, "ann"), files_of(server, "john")) == (1, 3)


def test_a_file_given_during_an_upload_waits_its_turn(visit, server):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    with tab.slow("/enroll"):
        for audio in ["cori-1", ("notes.txt", b"not audio"), "cori-2"]:
            tab.give("enrol", audio)
        tab.shows("enrol-recorder", "2 more waiting")
    tab.shows("enrol-result", "from 2 recordings")
    tab.shows("enrol-recorder", "In notes.txt")  # its refusal was not buried by the file behind it


def test_a_bad_take_of_a_pass_phrase_is_refused_alone(visit, server, wav):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    tab.page.get_by_label("A pass-phrase").check()
    tab.give("enrol", ("silence.wav", wav(2)))
    tab.shows("enrol-result", "In silence.wav")
    for number, take in enumerate(takes("window", 1, 2), 1):
        tab.give("enrol", take)
        tab.shows("enrol-result", f"Take {number} of 3")
    tab.give("enrol", *takes("window", 2))
    tab.shows("enrol-result", "has been used already")
    tab.shows("enrol-prompt", "Takes so far: 2")
    tab.give("enrol", *takes("window", 3))
    tab.button("Verify it").click()
    tab.shows("verify-prompt", "Say your pass-phrase")
    assert files_of(server, "ann") == 3


def test_a_decision_goes_with_its_name_and_with_its_person(visit, server):
    tab = visit("verify")
    tab["verify-name"].fill("john")
    tab.give("verify", "john-4")
    tab.shows("verify-result", "Accepted as john")
    tab["verify-name"].fill("joan")
    expect(tab["verify-result"]).to_be_empty()
    expect(tab.page.locator(".chart")).to_have_count(0)

    tab["verify-name"].fill("john")
    with tab.slow("/verify"):
        tab.give("verify", "cori-1")
        tab["verify-name"].fill("joan")
    tab.shows("verify-recorder", "Earlier, as john")
    expect(tab["verify-result"]).to_be_empty()

    tab["verify-name"].fill("john")
    with tab.offline():
        tab.give("verify", "john-5")
        expect(tab.button("Send again")).to_be_visible()
    tab.go("people")
    tab.go("verify")
    expect(tab["verify-result"]).to_be_empty()
    tab.button("Send again").click()
    tab.shows("verify-result", "Accepted as john")
    server.delete("/v1/speakers/john")
    tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # back from another tab
    expect(tab["verify-result"]).to_be_empty()


def test_a_take_stays_with_the_person_and_word_that_it_began_with(visit, server, two_people, microphone, wav):
    microphone.write_bytes(wav(*takes("coffee", 1), 3))
    tab = words_tab(visit, "ann")
    tab["teach-word"].fill("coffee")
    with tab.recording("teach", 2):
        tab["words-user"].fill("bob")
        tab["teach-word"].fill("tea")
    tab.shows("teach-recorder", "Earlier, “coffee” for ann")
    expect(tab.button("Undo this take")).to_have_count(0)
    assert words_of(server, "ann") == {"coffee": 1, "music": 2, "water": 2}
    assert words_of(server, "bob") == {"music": 2, "water": 2}


def test_a_late_answer_and_its_buttons_stay_with_their_person(visit, server, two_people):
    tab = words_tab(visit, "ann")
    with tab.slow("/recognize"):
        tab.give("try", *takes("music", 3))
        tab.button("bob").click()
    tab.shows("try-recorder", "Earlier, for ann")
    expect(tab["try-correction"]).to_be_empty()
    tab.button("ann").click()
    with tab.slow("/teach"):
        tab.button("I said “water”").click()
        tab.button("bob").click()
    expect(tab["try-result"]).to_be_empty()
    assert (words_of(server, "ann")["water"], words_of(server, "bob")["water"]) == (3, 2)
    tab.button("ann").click()
    tab.button("Undo this take").click()
    tab.shows("try-result", "Undone")
    assert words_of(server, "ann") == words_of(server, "bob") == {"music": 2, "water": 2}


def test_tiles_are_never_another_persons(visit, two_people):
    first = words_tab(visit, "ann")
    expect(first.button("Forget water")).to_be_visible()
    with first.offline():
        first["words-user"].fill("bob")
        first.shows("words-result", "did not answer")
        expect(first.button("Forget water")).to_have_count(0)
    first["words-user"].fill("ann")
    words_tab(visit, "bob")
    first.page.reload()
    expect(first["words-user"]).to_have_value("ann")
    first.shows("words-list", "water")
    first.shows("words-heading", "ann")


def test_a_take_of_another_word_is_asked_about_and_can_be_given_back(visit, server, two_people):
    tab = words_tab(visit, "ann")
    tab["teach-word"].fill("tea")
    tab.give("teach", *takes("water", 1, 2))
    tab.answer("Move it to “tea”, for ann?", "Cancel")
    tab.shows("teach-result", "Nothing was taught")
    assert words_of(server, "ann") == {"music": 2, "water": 2}
    tab.give("teach", *takes("water", 1, 2))
    tab.answer("Move it to “tea”, for ann?", "Move it")
    tab.shows("teach-result", "Moved from “water”")
    tab.button("Undo these takes").click()
    tab.shows("teach-result", "Undone")
    assert words_of(server, "ann") == {"music": 2, "water": 2}


def test_old_buttons_go_when_the_words_change(visit, server, two_people):
    tab = words_tab(visit, "ann")
    for recorder, offered in [("teach", "Undo this take"), ("try", "I said “water”")]:
        tab["teach-word"].fill("water")
        tab.give(recorder, *takes("music" if recorder == "try" else "water", 3))
        expect(tab.button(offered)).to_be_visible()
        tab.button("Forget water").click()
        tab.answer("Forget “water” for ann?", "Forget it")
        tab.shows("words-result", "is forgotten")
        expect(tab.button(offered)).to_have_count(0)
        server.upload("/v1/words/ann/teach", *takes("water", 1, 2), word="water")

    tab.give("try", *takes("music", 3))
    expect(tab.button("I said “water”")).to_be_visible()
    server.post("/v1/words/ann/forget", params={"word": "water"})  # as from another tab
    tab.button("I said “water”").click()
    tab.shows("try-result", "changed since it was shown")
    assert words_of(server, "ann") == {"music": 2}


def test_a_recording_outlives_the_network(visit, server, microphone, wav):
    microphone.write_bytes(wav(*takes("coffee", 1), 3))
    tab = words_tab(visit, "ann")
    tab["teach-word"].fill("coffee")
    with tab.recording("teach", 2):
        tab.page.context.set_offline(True)
    tab.shows("teach-recorder", "did not answer")
    assert tab.microphones() == ["ended"]
    tab.page.context.set_offline(False)

    tab.page.route("**/teach?*", lambda route: route.fulfill(status=502, body="Bad Gateway"), times=1)
    with tab.page.expect_response("**/teach?*"):
        tab.button("Send again").click()
    tab["words-user"].fill("bob")
    tab.button("Send again").click()
    tab.shows("teach-recorder", "Earlier, “coffee” for ann")
    assert (words_of(server, "ann"), words_of(server, "bob")) == ({"coffee": 1}, {})


def test_the_microphone_stays_closed_when_the_server_is_down(visit, serving, tmp_path):
    with serving(tmp_path / "store.db", Settings()) as doomed:
        tab = visit("words", at=doomed)
        tab.shows("words-list", "No words yet")
    tab["teach-word"].fill("coffee")
    for button, result in [("Record to teach", "teach-result"), ("Listen all the time", "listen-result")]:
        tab.button(button).click()
        tab.shows(result, "did not answer")
    assert "live" not in tab.microphones()


@pytest.mark.parametrize("mishap", ["was unplugged", "was stopped"])
def test_a_recording_outlives_the_microphone(visit, server, microphone, wav, mishap):
    microphone.write_bytes(wav(*takes("coffee", 1), 3))
    tab = words_tab(visit, "ann")
    tab["teach-word"].fill("coffee")
    tab.button("Record to teach").click()
    tab.hears("teach", 2)
    if mishap == "was unplugged":
        tab.unplug()
    else:
        tab.go("people")
        tab.go("words")
    tab.shows("teach-recorder", f"The microphone {mishap}")
    assert tab.microphones() == ["ended"]
    tab.button("Send it").click()
    tab.shows("teach-result", "“coffee” has 1 take")


def test_a_key_held_down_makes_one_recording(visit):
    tab = visit("enrol")
    tab["enrol-name"].fill("ann")
    tab.button("Record to enrol").focus()
    for _ in range(20):
        tab.page.keyboard.down("Enter")  # all but the first are repeats
        tab.page.wait_for_timeout(80)
    tab.page.keyboard.up("Enter")
    tab.hears("enrol", 1)
    assert tab.microphones() == ["live"]
