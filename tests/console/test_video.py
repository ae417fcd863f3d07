import re

import pytest
from playwright.sync_api import expect

from tests.console.steps import choose, press, sees, visit
from tests.faces import enroll, made
from tests.server import server
from tests.videos import encoded, scene, walk

FRAMES = [scene((2, 1 + i // 3, 20), *[(20, 1, 280)] * (i > 5)) for i in range(15)]
PLAYHEAD = "(rail) => parseFloat(getComputedStyle(rail, '::after').left) / rail.clientWidth"


@pytest.mark.parametrize(("kind", "codec"), [("webm", "libvpx"), ("gif", "gif"), ("avi", "mpeg4")])
def test_a_click_shows_that_moment_whether_or_not_the_browser_can_play(page, service, kind, codec):
    enroll(service, 2)
    visit(page, "Video")
    choose(page, (f"clip.{kind}", encoded(FRAMES, kind, codec)))
    visit(page, "Persons")
    visit(page, "Video")
    sees(page, "2 tracks in 0:0")
    page.get_by_role("button", name="Unknown 1, 0:01.2").click()
    expect(page.get_by_role("group", name="The picture at 0:01.2").locator("text")).to_have_text(
        [re.compile("s2|Unknown")] * 2
    )
    assert page.locator(".rail").last.evaluate(PLAYHEAD) == pytest.approx(0.4, abs=0.04)
    if kind == "webm":
        assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(1.2)
    else:
        sees(page, "A still at 0:01.2")
    expect(page.get_by_text("not indexed")).to_be_hidden()
    page.shot("video")


def test_with_many_tracks_the_player_stays_in_view(page):
    visit(page, "Video")
    frames = [frame for n in range(24) for frame in walk(n + 1, 3, ground=60 + 130 * (n % 2))]
    choose(page, ("many.webm", encoded(frames, "webm", "libvpx")))
    sees(page, re.compile(r"2\d tracks"))
    page.locator(".rail button").last.click()
    assert page.evaluate("scrollY") > 100
    expect(page.locator("video")).to_be_in_viewport(ratio=1)


def test_an_index_that_is_cut_short_says_how_far_it_got(open_page, tmp_path):
    long = "long.webm", encoded(walk(2, 20, step=3) * 200, "webm", "libvpx", codec_options={"deadline": "realtime"})
    with server(tmp_path) as client:
        visit(page := open_page(client), "Video")
        choose(page, ("broken.mp4", b"no video"))
        sees(page, "broken.mp4: This is not a whole")
        choose(page, long)
        for end, cause in ((lambda: press(page, "Cancel"), "Cancelled."), (client.process.kill, "cannot be reached.")):
            sees(page, "Hatched: not indexed")
            end()
            sees(page, re.compile(rf"{cause}.* Indexed only up to \d+:\d\d\.\d of 13:20\.0"))
            page.shot("cut")
            press(page, "Start again")


def test_names_of_another_collection_are_called_so(page, service):
    made(service, "/collections", name="south")
    visit(page, "Video")
    choose(page, ("clip.webm", encoded(FRAMES, "webm", "libvpx")))
    sees(page, "2 tracks")
    page.get_by_role("combobox", name="Collection").select_option("south")
    sees(page, "These names are from the collection default.")
    press(page, "Index it in this one")
    sees(page, "2 tracks")
    expect(page.get_by_text("These names are from")).to_have_count(0)
    service.delete("/collections/south")
