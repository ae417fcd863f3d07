"""The web console, in a real Chromium. Screenshots are left in pytest's temporary folder."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacking
from tests.console.steps import KEY, give_key, sees
from tests.server import server
from tests.videos import encoded, walk

WATCH_CAMERA = """
    window.streams = [];
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wish) => streams[streams.push(await open(wish)) - 1];
"""


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with server(tmp_path_factory.mktemp("console"), api_keys=KEY, recognize_keys="door") as client:
        client.headers["x-api-key"] = KEY
        yield client


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its webcam shows ORL's person 2."""
    if not (chromium := shutil.which("chromium")):
        lacking("chromium on the PATH")
    film = tmp_path_factory.mktemp("webcam") / "film.y4m"
    film.write_bytes(encoded(walk(2, 5, 150, 1), "yuv4mpegpipe", "wrapped_avframe"))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a service's console. No script may fail in it, and it may ask no other host."""
    pages, faults = [], []
    expect.set_options(timeout=20_000)

    def opened(client, **device):
        page, home = browser.new_page(**{"viewport": {"width": 1280, "height": 800}} | device), str(client.base_url)
        pages.append(page)
        page.add_init_script(WATCH_CAMERA)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: home in sent.url or sent.url.startswith("data:") or faults.append(sent.url))
        page.shot = lambda name: page.screenshot(path=tmp_path / f"{name}.png")
        page.goto(home)
        if "x-api-key" in client.headers:
            give_key(page, KEY)
        sees(page, "Nobody is enrolled yet")
        return page

    yield opened
    for page in pages:
        page.unroute_all(behavior="ignoreErrors")
        page.close()
    assert faults == []


@pytest.fixture
def emptied(service):
    service.delete("/api/v1/recognition/subjects").raise_for_status()
    service.delete("/sightings", params={"since": "1900-01-01T00:00:00Z"}).raise_for_status()
    return service


@pytest.fixture
def page(open_page, emptied):
    return open_page(emptied)


@pytest.fixture
def phone(open_page, emptied):
    return open_page(
        emptied, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True, color_scheme="dark"
    )
