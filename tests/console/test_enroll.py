import pytest
from playwright.sync_api import expect

from markovface.research.datasets import read_manifest
from tests.console.steps import (
    KEY,
    NAME,
    assert_fits,
    cameras_on,
    choose,
    control,
    delayed,
    failing,
    give_key,
    photo,
    press,
    sees,
    visit,
)
from tests.faces import enroll, group_photo, made, named, no_face, orl
from tests.server import server

INSIST = "It is this person all the same"


@pytest.fixture(autouse=True)
def on_enroll(page):
    visit(page, "Enroll")


def name(page):
    return page.get_by_label("Name", exact=True)


def test_with_an_id_a_detail_and_a_corrected_landmark(page, service):
    choose(page, *(photo(2, number) for number in (1, 2, 3)))
    expect(page.get_by_text("Quality: ")).to_have_count(3)
    press(page, "Landmarks")
    chin, beside = (page.get_by_label(f"Landmark {index}", exact=True) for index in (7, 8))
    before, start = float(beside.get_attribute("cy")), chin.bounding_box()
    chin.hover()
    page.mouse.down()
    page.mouse.move(start["x"] + 4, start["y"] - 12, steps=3)
    page.mouse.up()
    sees(page, "Refitted around 3 fixed points.")
    assert float(beside.get_attribute("cy")) < before - 1, "constrained search has pulled the neighbour along"
    press(page, "Save")
    expect(control(page, "Landmarks")).to_be_focused()
    name(page).fill(NAME)
    page.get_by_label("Your own ID").fill("007")
    press(page, "Add a detail")
    page.keyboard.type("team")
    page.get_by_label("Value").fill("night")
    page.shot("enroll")
    press(page, "Enroll")
    sees(page, f"{NAME} now has 3 photos.")
    (person,) = service.get("/persons").json()["items"]
    assert (person["name"], person["external_id"], person["metadata"]) == (NAME, "007", {"team": "night"})
    samples = service.get(f"/persons/{person['id']}").json()["samples"]
    assert [sample["landmark_source"] for sample in samples] == ["completed", "automatic", "automatic"]
    assert_fits(page)


def test_the_webcam_and_its_photos_are_above_the_fold(page):
    control(page, "Use the webcam").dblclick()
    for _ in range(2):
        press(page, "Take a photo")
    expect(page.get_by_text("Quality: ")).to_have_count(2)
    for part in (control(page, "Take a photo"), page.get_by_text("Quality: ").first, control(page, "Enroll")):
        expect(part).to_be_in_viewport(ratio=1)
    page.shot("webcam")
    press(page, "Stop the webcam")
    assert (cameras_on(page), page.evaluate("scrollY")) == (0, 0)
    name(page).fill("Ada")
    page.keyboard.press("Enter")
    sees(page, "Enrolled. Ada now has")


def test_a_dropped_group_photo_asks_which_face_and_a_failed_card_is_tried_again(page, service):
    drop = "b => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(b)], 'two.png')); return d; }"
    with failing(page, "detect"):
        two = list(group_photo(orl(2, 1), orl(3, 1), zooms=[2, 1.5]))
        page.dispatch_event(".drop", "drop", {"dataTransfer": page.evaluate_handle(drop, two)})
        sees(page, "The service cannot be reached.")
    press(page, "Try again")
    choose(page, ("wall.png", no_face()))
    sees(page, "No face of 26 pixels or more was found.")
    name(page).fill("Ada")
    press(page, "Enroll")
    sees(page, "Choose a face in each photo")
    page.shot("choose")
    press(page, "Face 2")
    page.get_by_role("region", name="wall.png").get_by_role("button", name="Remove").click()
    assert_fits(page)
    press(page, "Enroll")
    sees(page, "Ada now has 1 photo.")
    assert named(service, orl(3, 1)) == "Ada"


def test_insisting_holds_only_for_the_photo_and_the_name_that_were_refused(page, service):
    enroll(service, 2)
    choose(page, photo(3, 1, "other.png"))
    name(page).fill("s2")
    for change in (lambda: choose(page, photo(4, 1)), lambda: name(page).fill("s2 ")):
        press(page, "Enroll")
        sees(page, "other.png: This does not look like the same person.")
        expect(control(page, INSIST)).to_be_visible()
        page.shot("insist")
        change()
        expect(control(page, INSIST)).to_have_count(0)
    with delayed(page, "enroll") as arrived:
        press(page, "Enroll")
        arrived()
        choose(page, photo(5, 1, "late.png"))
    sees(page, "Nothing was enrolled.")
    expect(control(page, INSIST)).to_have_count(0)
    press(page, "Enroll")
    press(page, INSIST)
    sees(page, "s2 now has 8 photos.")


def test_a_photo_that_is_added_during_an_enrollment_stays(page):
    choose(page, photo(2, 1))
    name(page).fill("Ada")
    with delayed(page, "enroll") as arrived:
        press(page, "Enroll")
        arrived()
        choose(page, photo(2, 2))
    sees(page, "Ada now has 1 photo. Not enrolled yet: 1 photo")
    press(page, "Enroll")
    sees(page, "Ada now has 2 photos.")


def test_add_photos_goes_by_id(page, service):
    person = enroll(service, 2)["person"]["id"]
    page.goto(f"{service.base_url}/#person/{person}")
    page.get_by_role("link", name="Add photos").click()
    expect(name(page)).to_have_value("s2")
    service.patch(f"/persons/{person}", json={"name": "Ada"})
    choose(page, photo(2, 6))
    press(page, "Enroll")
    sees(page, "Ada now has 6 photos.")


def test_what_was_entered_survives_other_pages_and_other_keys(page):
    choose(page, photo(2, 1))
    name(page).fill("Ada")
    sees(page, "Quality: ")
    for other in ("Video", "Enroll"):
        visit(page, other)
    press(page, "Forget key")
    give_key(page, "wrong")
    sees(page, "That key was not accepted.")
    give_key(page, "door")
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Enroll")
    sees(page, "This key may not do that.")
    give_key(page, KEY)
    sees(page, "Ada now has 1 photo.")


def test_a_stronger_key_does_not_change_the_collection(page, service):
    made(service, "/collections", name="north")
    press(page, "Forget key")
    give_key(page, made(service, "/keys", role="record", collection="north")["key"])
    choose(page, photo(2, 1))
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("north")
    name(page).fill("Ada")
    press(page, "Enroll")
    sees(page, "This key may not do that.")
    give_key(page, KEY)
    sees(page, "Ada now has 1 photo.")
    assert [one["persons"] for one in service.get("/collections").json()["items"]] == [0, 1]
    service.delete("/collections/north")


def test_somebody_elses_id_is_refused_and_details_are_added_to_those_that_exist(page, service):
    person = enroll(service, 2, external_id="007", metadata='{"team": "day"}')["person"]["id"]
    choose(page, photo(2, 6))
    page.get_by_label("Your own ID").fill("007")
    press(page, "Add a detail")
    page.keyboard.type("floor")
    for typed, answer in (("Bo", "This ID is that of s2."), ("s2", "s2 now has 6 photos.")):
        name(page).fill(typed)
        page.keyboard.press("Enter")
        sees(page, answer)
    assert service.get(f"/persons/{person}").json()["metadata"] == {"team": "day", "floor": ""}


def test_coming_back_neither_undoes_a_typed_name_nor_keeps_an_erased_person(page, service):
    person = enroll(service, 2)["person"]["id"]
    for change, left in ((lambda: name(page).fill("Bo"), "Bo"), (lambda: service.delete(f"/persons/{person}"), "")):
        page.goto(f"{service.base_url}/#enroll/{person}")
        sees(page, "s2 is enrolled.")
        change()
        visit(page, "Video")
        page.go_back()
        page.wait_for_timeout(500)
        expect(name(page)).to_have_value(left)


def test_a_profile_is_taken_only_where_it_can_be_enrolled(page, open_page, data_sets, model_dir, tmp_path):
    profile = next(r for r in read_manifest(data_sets / "pointing04" / "manifest.csv") if (r.yaw, r.pitch) == (90, 0))
    file = "side.jpg", profile.path.read_bytes()
    choose(page, file)
    sees(page, "The face is turned too far")
    with server(tmp_path / "neural", features="sface", model_dir=model_dir) as neural:
        visit(other := open_page(neural), "Enroll")
        choose(other, file)
        sees(other, "A profile.")
        name(other).fill("Ada")
        other.shot("profile")
        name(other).press("Enter")
        sees(other, "Enrolled. Ada now has 1 photo.")
        other.get_by_role("link", name="Their page").click()
        press(other, "Landmarks")
        sees(other, "A profile has no landmarks to correct.")
