"""With SFace, since the descriptor groups few faces."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.steps import KEY, assert_fits, choose, failing, photo, press, sees, visit
from tests.faces import enroll, group_photo, opened, orl, saved
from tests.server import server
from tests.sightings import keep_person, settled
from tests.videos import encoded, walk


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_dir):
    with server(tmp_path_factory.mktemp("archive"), api_keys=KEY, features="sface", model_dir=model_dir) as client:
        client.headers["x-api-key"] = KEY
        yield client


def test_files_are_kept_and_their_groups_named(page, service):
    (exif := Image.Exif())[0x0132] = "2020:06:15 12:00:00"
    dated = "old.jpg", saved(opened(orl(2, 4)), "JPEG", exif=exif)
    files = [*(photo(2, n) for n in (1, 2, 3)), *(photo(3, n) for n in (1, 2)), dated, ("notes.txt", b"text")]
    visit(page, "Archive")
    with failing(page, "recognize"):
        choose(page, *files, ("clip.mp4", encoded(walk(2, 5))))
        sees(page, "Still waiting: 8 files.")
    press(page, "Go on")
    sees(page, "Kept 7 faces from 7 files.")
    sees(page, "notes.txt: This is not a readable")
    expect(page.locator(".group b")).to_have_text(["5 faces", "2 faces"])
    expect(page.locator(".group img")).to_have_count(2)
    page.shot("wall")
    assert settled(service)[0]["seen_at"].startswith("2020-06-1")
    press(page, "Name")
    page.keyboard.type("Ada\n")
    sees(page, "The group is now Ada.")
    expect(page.locator(".group")).to_have_count(1)
    assert_fits(page)
    press(page, "Name")
    page.keyboard.type("ad")
    press(page, "Ada")
    press(page, "Save")
    sees(page, "This does not look like the same person.")
    page.shot("refused")
    press(page, "Cancel")
    page.get_by_role("link", name="Their page").click()
    sees(page, "5 of 5 sightings.")
    sees(page, "clip.mp4")
    page.shot("seen")


def test_groups_are_merged_and_a_face_is_taken_out(page, service):
    for person in (2, 3):
        keep_person(service, person, [1, 2])
    visit(page, "Archive")
    expect(page.locator(".group")).to_have_count(2)
    for tick in page.get_by_label("Select this group").all():
        tick.check()
    press(page, "Merge 2 groups")
    press(page, "Merge")
    page.get_by_role("link", name="4 faces").click()
    page.get_by_role("button", name="s3/1").click()
    page.shot("sighting")
    press(page, "Not in this group")
    press(page, "Confirm")
    sees(page, "3 of 3 sightings.")
    assert_fits(page)
    assert [one["source"] for one in settled(service) if not one["group_id"]] == ["s3/1"]


def test_search_and_correct(page, service):
    enroll(service, 2, name="Ada")
    keep_person(service, 2, [6, 7], seen_at="2020-06-15T12:00:00Z")
    keep_person(service, 3, [1, 2, 3])
    visit(page, "Search")
    sees(page, "5 of 5 sightings.")
    for label, text, count in (("Source begins with", "s3/", 3), ("To", "2020-12-31", 2)):
        page.get_by_label(label, exact=True).fill(text)
        sees(page, f"{count} of {count} sightings.")
        page.get_by_label(label, exact=True).fill("")
    choose(page, ("two.png", group_photo(orl(20, 1), orl(3, 4), zooms=[2, 1.5])))
    press(page, "Face 2")
    sees(page, "3 of 3 sightings.")
    page.shot("by-photo")
    page.get_by_role("button", name="s3/1").click()
    press(page, "This is…")
    page.keyboard.type("A")
    press(page, "Ada")
    press(page, "Save")
    expect(page.get_by_role("button", name="s3/1")).to_contain_text("Ada")
    press(page, "Remove the photo")
    page.get_by_label("Person", exact=True).press_sequentially("ada")
    press(page, "Ada")
    for source, action, confirmation, left in (
        ("s3/1", "Not this person", "Confirm", "2 of 2"),
        ("s2/6", "Erase", "Erase", "1 of 1"),
    ):
        page.get_by_role("button", name=source).click()
        press(page, action)
        press(page, confirmation)
        sees(page, f"{left} sighting")
    assert sorted((one["source"], bool(one["match"])) for one in settled(service)) == [
        ("s2/7", True),
        *((f"s3/{n}", False) for n in (1, 2, 3)),
    ]


def test_a_group_that_is_gone_is_unticked_and_an_old_face_is_accounted_for(page, service):
    (gone, _), _ = (keep_person(service, person, [1, 2]) for person in (2, 3))
    visit(page, "Archive")
    expect(page.locator(".group")).to_have_count(2)
    for tick in page.get_by_label("Select this group").all():
        tick.check()
    service.delete(f"/sightings/{gone}")
    service.patch("/collections/default", json={"keep_days": 30})
    (exif := Image.Exif())[0x0132] = "2020:06:15 12:00:00"
    choose(page, ("old.jpg", saved(opened(orl(2, 4)), "JPEG", exif=exif)))
    sees(page, "older than this collection's limit: 1 face.")
    sees(page, "Tick groups of one person")
    service.patch("/collections/default", json={"keep_days": None})
