import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.steps import assert_fits, control, failing, press, sees, visit
from tests.faces import enroll, made


def open_person(page, service, numbers=(1, 2), **form):
    route = f"/persons/{enroll(service, 2, numbers, **form)['person']['id']}"
    visit(page, "Persons")
    page.get_by_role("link", name="s2").click()
    return route


def centre(page, index):
    """On the screen."""
    point = "new DOMPoint(dot.cx.baseVal.value, dot.cy.baseVal.value).matrixTransform(dot.getScreenCTM())"
    place = f"(dot) => [{point}.x, {point}.y]"
    return np.array(page.get_by_label(f"Landmark {index}", exact=True).evaluate(place))


def test_back_keeps_the_search_and_the_position(page, service):
    for number in range(90):
        made(service, "/persons", name=f"{'Zoë' if number < 80 else 'Bo'} {number:02}", external_id=f"id-{number}")
    visit(page, "Persons")
    page.get_by_label("Search").fill("id-85")
    sees(page, "1 of 1 person")
    page.get_by_label("Search").fill("ZOE")
    sees(page, "60 of 80 persons")
    press(page, "Show more")
    (last := page.get_by_role("link", name="Zoë 79")).scroll_into_view_if_needed()
    top, person = page.evaluate("scrollY"), page.get_by_role("link", name="Zoë 78").get_attribute("data-id")
    last.click()
    sees(page, "Without photos this person is never recognised.")
    service.patch(f"/persons/{person}", json={"external_id": "new"})
    page.go_back()
    expect(page.get_by_role("link", name="Zoë 78")).to_contain_text("new")
    expect(last).to_be_focused()
    assert (page.evaluate("scrollY"), top > 500, page.get_by_label("Search").input_value()) == (top, True, "ZOE")


def test_a_taken_name_keeps_the_form_and_persons_are_merged_and_erased(page, service):
    enroll(service, 2, [3], name="Ada")
    route = open_person(page, service, metadata='{"floor": 3, "team": "day"}')
    press(page, "Edit")
    page.get_by_label("Name", exact=True).fill("Ada")
    page.get_by_label("Value").last.fill("night")
    press(page, "Save")
    sees(page, "Somebody already has this name.")
    page.shot("taken")
    page.get_by_label("Your own ID").fill("007")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Ada", level=1)).to_be_visible()
    expect(control(page, "Edit")).to_be_focused()
    assert service.get(route).json()["metadata"] == {"floor": 3, "team": "night"}
    press(page, "Merge")
    page.keyboard.type("ad")
    press(page, "Ada")
    press(page, "Merge")
    sees(page, "3 photos, enrolled on")
    page.shot("person")
    press(page, "Erase photo")
    press(page, "Erase")
    sees(page, "2 photos, enrolled on")
    assert_fits(page)
    press(page, "Erase person")
    press(page, "Erase")
    sees(page, "Nobody is enrolled yet")
    assert service.get(route).status_code == 404


def test_a_point_follows_the_mouse_exactly_and_a_refusal_loses_nothing(page, service):
    route = open_person(page, service)
    press(page, "Landmarks")
    expect(control(page, "Save")).to_be_in_viewport(ratio=1)
    start, nose = centre(page, 7), centre(page, 67)

    def drag(source, shift):
        page.mouse.move(*source)
        page.mouse.down()
        page.mouse.move(*source + shift, steps=4)
        page.mouse.up()

    drag(start + 3, np.array([2, -9]))
    sees(page, "Refitted around 3 fixed points.")
    assert centre(page, 7) == pytest.approx(start + np.array([2, -9]), abs=1)
    page.shot("editor")
    eye = centre(page, 31)
    drag(eye, shift := nose - eye + np.array([200, 150]))
    sees(page, "These points do not fit a face.")
    press(page, "Save")
    sees(page, "Nothing was saved.")
    drag(eye + shift, -shift)
    sees(page, "Refitted around 3 fixed points.")
    with failing(page, "samples/*"):
        press(page, "Save")
        sees(page, "The service cannot be reached.")
    press(page, "Save")
    sees(page, "Partly labelled")
    assert [sample["landmark_source"] for sample in service.get(route).json()["samples"]] == ["completed", "automatic"]


def test_every_inner_lip_point_can_be_grabbed(page, service):
    open_person(page, service)
    press(page, "Landmarks")
    press(page, "Mouth")
    for index in range(60, 67):
        grabbed = set()
        for _ in range(3):
            page.mouse.click(*centre(page, index))
            grabbed.add(page.locator(":focus").get_attribute("aria-label"))
        assert f"Landmark {index}" in grabbed


def test_a_finger_drags_a_point_all_the_way_and_so_do_the_keys(phone, service):
    open_person(phone, service)
    press(phone, "Landmarks")
    expect(phone.get_by_label("Landmark 31")).to_be_focused()
    start, screen = centre(phone, 7), phone.context.new_cdp_session(phone)
    for kind, steps in (("touchStart", [0]), ("touchMove", range(5, 45, 5)), ("touchEnd", [None])):
        for up in steps:
            points = [] if up is None else [{"x": start[0], "y": start[1] - up}]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    sees(phone, "Refitted around 3 fixed points.")
    assert centre(phone, 7) == pytest.approx(start - np.array([0, 40]), abs=1.5)
    for key in ("n", "ArrowRight", "ArrowRight"):
        phone.keyboard.press(key)
    sees(phone, "Refitted around 4 fixed points.")
    expect(control(phone, "Save")).to_be_in_viewport(ratio=1)
    phone.shot("editor")
    press(phone, "Save")
    sees(phone, "Partly labelled")
    assert_fits(phone)
    phone.shot("person")


def test_back_does_not_discard_an_edited_dialog(page, service):
    open_person(page, service)
    press(page, "Edit")
    page.get_by_label("Name", exact=True).fill("Ada")
    page.go_back()
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [one["name"] for one in service.get("/persons").json()["items"]] == ["Ada"]
