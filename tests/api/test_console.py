"""The web console, in a real Chromium. Screenshots are left in pytest's temporary folder."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacking
from tests.faces import enroll, group_photo, named, no_face, orl
from tests.server import server
from tests.videos import encoded, scene, walk

KEY = "secret"
NAME = '<img src=x onerror="document.title=1"> & Zoë'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with server(tmp_path_factory.mktemp("console"), api_keys=KEY) as client:
        client.headers["x-api-key"] = KEY
        yield client


@pytest.fixture(scope="module")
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
def page(browser, service, tmp_path):
    service.delete("/api/v1/recognition/subjects")
    page, faults, home = browser.new_page(viewport={"width": 1200, "height": 900}), [], str(service.base_url)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on(
        "request", lambda request: home in request.url or request.url.startswith("data:") or faults.append(request.url)
    )
    page.shot = lambda name: page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
    expect.set_options(timeout=20_000)
    page.goto(f"{home}/#persons")
    give_key(page, KEY)
    expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()
    yield page
    page.close()
    assert faults == []


def test_the_console_says_that_better_features_exist(page):
    notices = page.get_by_role("complementary", name="Notices")
    expect(notices.locator("code").filter(has_text="markovface rebuild --features sface")).to_be_visible()
    page.shot("notice")


def give_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def visit(page, name):
    page.get_by_role("navigation").get_by_text(name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def choose(page, *files):
    page.locator("input[type=file]").set_input_files(
        [{"name": n, "mimeType": "image/png", "buffer": b} for n, b in files]
    )


def position(dot):
    return [float(dot.get_attribute(axis)) for axis in ("cx", "cy")]


def test_enroll_with_a_corrected_landmark_recognise_explain_and_erase(page, service):
    for person in (3, 4):
        enroll(service, person)
    visit(page, "Enroll")
    choose(page, *((f"{n}.png", group_photo(orl(2, n))) for n in (1, 2, 3)))
    card = page.get_by_role("region", name="1.png")
    chin, beside = (card.get_by_label(f"Landmark {index}", exact=True) for index in (7, 8))
    before = position(beside)
    chin.hover()
    page.mouse.down()
    page.mouse.move(chin.bounding_box()["x"] + 4, chin.bounding_box()["y"] - 8, steps=3)
    page.mouse.up()
    expect(card.get_by_text("Refitted around 3 fixed points.")).to_be_visible()
    assert position(beside)[1] < before[1] - 1, "constrained search has pulled the neighbour along"
    page.get_by_label("Name").fill(NAME)
    page.shot("enroll")
    press(page, "Enroll")
    expect(page.get_by_text(f"{NAME} now has 3 photos.")).to_be_visible()
    (person,) = service.get("/persons", params={"name": NAME}).json()["items"]
    samples = service.get(f"/persons/{person['id']}").json()["samples"]
    assert [sample["landmark_source"] for sample in samples] == ["completed", "automatic", "automatic"]

    visit(page, "Recognise")
    choose(page, ("probe.png", group_photo(orl(2, 6), orl(20, 1), zooms=[2, 1.5])))
    expect(page.get_by_role("heading", level=2)).to_have_text([NAME, "Unknown"])
    expect(page.get_by_text("Not like anybody enrolled")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Quality: \d+%"))).to_have_count(2)
    press(page, "Why?")
    why = page.get_by_role("region", name="Why")
    expect(why.get_by_role("group", name="Aligned as")).to_have_count(3)
    expect(why.locator(".shaded")).to_have_count(9)
    page.shot("why")
    why.get_by_label("Mode").select_option("paper")
    expect(why.locator(".shaded").first).to_have_text(re.compile(r"0\.[34]\d"))

    visit(page, "Persons")
    page.get_by_label("Search").fill("ZOË")
    expect(page.get_by_text("1 of 1 person")).to_be_visible()
    page.get_by_role("link", name=NAME).click()
    expect(page.locator("img.sample")).to_have_count(3)
    page.shot("person")
    press(page, "Erase person")
    press(page, "Erase")
    expect(page.get_by_text("2 of 2 persons")).to_be_visible()
    assert service.get(f"/persons/{person['id']}").status_code == 404
    assert page.title() == "markovface"


def test_the_webcam_enrolls_and_recognises_live(page):
    visit(page, "Enroll")
    press(page, "Use the webcam")
    for _ in range(2):
        press(page, "Take a photo")
    page.get_by_label("Name").fill("Ada")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Enrolled. Ada now has")).to_be_visible()
    visit(page, "Recognise")
    press(page, "Use the webcam")
    expect(page.locator(".live text")).to_have_text("Ada")
    page.shot("live")
    press(page, "Freeze this frame")
    expect(page.get_by_role("button", name="Why?")).to_be_visible()


def test_a_dropped_group_photo_asks_which_face_and_faults_are_shown(page, service):
    visit(page, "Enroll")
    drop = "b => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(b)], 'two.png')); return d; }"
    page.dispatch_event(
        ".drop",
        "drop",
        {"dataTransfer": page.evaluate_handle(drop, list(group_photo(orl(2, 1), orl(3, 1), zooms=[2, 1.5])))},
    )
    choose(page, ("wall.png", no_face()))
    expect(page.get_by_text("No face of 26 pixels or more was found.")).to_be_visible()
    page.get_by_label("Name").fill("Ada")
    press(page, "Enroll")
    expect(page.get_by_text("Choose a face in each photo")).to_be_visible()
    page.shot("choose")
    press(page, "Face 2")
    page.get_by_role("region", name="wall.png").get_by_role("button", name="Remove").click()
    press(page, "Enroll")
    expect(page.get_by_text("Ada now has 1 photo.")).to_be_visible()
    assert named(service, orl(3, 1)) == "Ada"


def test_insisting_holds_only_for_the_photo_and_the_name_that_were_refused(page, service):
    enroll(service, 2)
    visit(page, "Enroll")
    choose(page, ("other.png", group_photo(orl(3, 1))))
    page.get_by_label("Name").fill("s2")
    insist = page.get_by_label("It is this person all the same")
    for change in (
        lambda: choose(page, ("more.png", group_photo(orl(4, 1)))),
        lambda: page.get_by_label("Name").fill("s2 "),
    ):
        press(page, "Enroll")
        expect(page.get_by_text("other.png: This does not look like the same person.")).to_be_visible()
        insist.check()
        page.shot("insist")
        change()
        expect(insist).not_to_be_checked()
    press(page, "Enroll")
    insist.check()
    press(page, "Enroll")
    expect(page.get_by_text("s2 now has 7 photos.")).to_be_visible()


def test_a_video_becomes_a_timeline(page, service):
    enroll(service, 2)
    visit(page, "Video")
    choose(page, ("broken.mp4", b"no video"))
    expect(page.get_by_text("broken.mp4: This is not a whole")).to_be_visible()
    frames = [scene((2, 1 + i // 3, 20), *[(20, 1, 280)] * (i > 5)) for i in range(15)]
    choose(page, ("clip.webm", encoded(frames, "webm", "libvpx")))
    expect(page.get_by_text("2 tracks in 0:0")).to_be_visible()
    page.get_by_role("button", name="Unknown, 0:01.2").click()
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(1.2)
    page.shot("video")


def test_on_a_phone_and_by_keyboard_a_person_is_renamed_corrected_and_loses_a_photo(page, service):
    route = f"/persons/{enroll(service, 2, [1, 2])['person']['id']}"
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    page.get_by_role("link", name="s2").press("Enter")
    page.get_by_role("button", name="Rename").press("Enter")
    page.get_by_role("textbox").fill("A" * 80)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="A" * 80)).to_be_visible()
    page.get_by_role("button", name="Landmarks").first.press("Enter")
    expect(page.get_by_label("Landmark 31")).to_be_focused()
    for key in ("n", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_text("Refitted around 3 fixed points.")).to_be_visible()
    page.shot("phone-editor")
    press(page, "Save")
    expect(page.get_by_text("Partly labelled")).to_be_visible()
    page.get_by_role("region", name="2.pgm").get_by_role("button", name="Erase photo").click()
    press(page, "Erase")
    expect(page.get_by_text("1 photo", exact=True)).to_be_visible()
    assert [s["landmark_source"] for s in service.get(route).json()["samples"]] == ["completed"]

    visit(page, "Recognise")
    choose(page, ("probe.png", group_photo(orl(2, 1))))
    press(page, "Why?")
    expect(page.locator(".shaded")).to_have_count(1)
    page.shot("phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_wrong_key_is_asked_for_again(page):
    press(page, "Forget key")
    give_key(page, "wrong")
    expect(page.get_by_text("That key was not accepted.")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_contain_text("Send a valid key")
