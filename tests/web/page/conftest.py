"""One server and one Chromium for each module. A test gets a fresh page, and a store with only john in it."""

import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.page.tab import PATIENCE, Tab
from voxkernel.web.settings import Settings

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def running(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("page") / "store.db", Settings(far=0.01)) as client:
        yield client


@pytest.fixture
def server(running):
    for kind, names in [
        ("speakers", [person["name"] for person in running.get("/v1/speakers").json()]),
        ("words", running.get("/v1/words").json()),
    ]:
        for name in names:
            running.delete(f"/v1/{kind}/{quote(name, safe='')}")
    running.upload("/v1/speakers/john/enroll", "john-1", "john-2", "john-3").raise_for_status()
    return running


@pytest.fixture(scope="module")
def microphone(tmp_path_factory, wav):
    """Chromium plays this file, from its start, each time that the microphone is opened."""
    path = tmp_path_factory.mktemp("microphone") / "microphone.wav"
    path.write_bytes(wav(1))
    return path


@pytest.fixture(scope="module")
def chromium(microphone, unavailable):
    program = shutil.which("chromium") or unavailable("chromium is not on PATH")
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    fake.append(f"--use-file-for-fake-audio-capture={microphone}%noloop")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET + fake)


@pytest.fixture(scope="module")
def usual_tab(chromium):
    """A new window would cost more than most tests."""
    return Tab(chromium.new_context().new_page())


@pytest.fixture
def visit(usual_tab, server):
    """Open a screen: in the usual tab, or on a second call in a new one of the same browser."""
    tabs = []

    def visit(screen, *, key=server.key, at=server):
        tabs.append(Tab(usual_tab.page.context.new_page()) if tabs else usual_tab)
        return tabs[-1].open(str(at.base_url), screen, key)

    yield visit
    faults = [fault for tab in tabs for fault in tab.faults]
    for tab in tabs:
        tab.reset() if tab is usual_tab else tab.page.close()
    assert not faults
