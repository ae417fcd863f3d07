import itertools
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.steps import (
    NAME,
    assert_fits,
    cameras_on,
    choose,
    control,
    delayed,
    failing,
    photo,
    press,
    sees,
    visit,
)
from tests.faces import enroll, group_photo, opened, orl, saved, stored_as


def test_an_empty_service_says_what_to_do_and_that_better_features_exist(page):
    notices = page.get_by_role("complementary", name="Notices")
    expect(notices.locator("code").filter(has_text="markovface rebuild --features sface")).to_be_visible()
    page.shot("first")
    press(page, "Dismiss")
    expect(notices).to_be_hidden()
    page.get_by_role("link", name="Enroll somebody").click()
    expect(page.get_by_role("heading", name="Enroll")).to_be_visible()


def test_why_leads_with_the_cards_own_verdict(page, service):
    for person, name in ((2, NAME), (3, None), (4, None)):
        enroll(service, person, name=name)
    searches = []
    page.on("request", lambda sent: "/recognize" in sent.url and searches.append(sent))
    choose(page, ("probe.png", group_photo(orl(2, 6), orl(20, 1), zooms=[2, 1.5])))
    expect(page.get_by_role("heading", level=2)).to_have_text([NAME, "Unknown"])
    known, stranger = (page.get_by_role("region", name=f"Face {number}") for number in (1, 2))
    for card, verdict in ((stranger, "Unknown. Not like anybody enrolled"), (known, f"This is {NAME}.")):
        card.get_by_role("button", name="Why?").click()
        expect(card.locator(".verdict")).to_contain_text(verdict)
        expect(card.locator(".compared img")).to_be_visible()
        sees(card, "A name needs 1 in 100 or fewer.")
        expect(card.get_by_role("table").first).to_be_hidden()
    page.shot("why")
    known.get_by_text("Candidates and the Markov chain").click()
    expect(known.get_by_role("group", name=f"Aligned as 1. {NAME}")).to_be_visible()
    assert len(searches) == 1
    known.get_by_role("button", name="Compare with the paper's chain").click()
    expect(known.locator(".shaded").last).to_have_text(re.compile(r"0\.[234]\d"))
    page.shot("chain")
    assert page.title() == "markovface"
    assert_fits(page)


def test_in_a_crowd_each_card_is_tied_to_its_face_and_labels_stay_apart(page, service):
    wall, persons = Image.new("L", (736, 224)), range(1, 17)
    for place, person in enumerate(persons):
        enroll(service, person, [1, 2], name=f"Somebody with a long name {person}", force=True)
        wall.paste(opened(orl(person, 1)), (place % 8 * 92, place // 8 * 112))
    choose(page, ("crowd.png", saved(wall)))
    whole = page.get_by_role("group", name="The faces found")
    expect(whole.locator(".face")).to_have_count(16)
    corners = "(all) => all.map((one) => one.getBBox()).map((b) => [b.x, b.y, b.x + b.width, b.y + b.height])"
    labels = whole.locator(".label").evaluate_all(corners)
    assert all(left >= 0 and top >= 0 and right <= 736.1 for left, top, right, _ in labels)
    assert not any(
        a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in itertools.combinations(labels, 2)
    )
    whole.locator(".face").last.click()
    card = page.get_by_role("region", name="Face 16")
    expect(card).to_be_focused()
    expect(card).to_be_in_viewport()
    expect(whole.locator(".lit text")).to_have_text(re.compile("^16"))
    expect(whole).to_be_in_viewport()
    page.shot("crowd")


@pytest.mark.parametrize("kind", ["HEIF", "TIFF", "PPM", "WEBP"])
def test_the_photo_is_shown_as_the_service_saw_it(page, kind):
    upright = opened(group_photo(orl(2, 1), zooms=[2]))
    choose(page, ("photo", saved(upright, kind) if kind == "PPM" else stored_as(upright.convert("RGB"), 6, kind)))
    image = page.get_by_role("group", name="The faces found").locator("image")
    image.evaluate("(image) => image.decode()")
    shown = opened(image.screenshot()).convert("L").resize(upright.size)
    assert np.corrcoef(np.ravel(shown), np.ravel(upright))[0, 1] > 0.75


def test_a_failed_request_can_be_tried_again(page):
    with failing(page, "recognize"):
        choose(page, photo(2, 1))
        sees(page, "The service cannot be reached.")
    press(page, "Try again")
    expect(page.get_by_role("heading", level=2)).to_have_text("Unknown")
    assert_fits(page)


def test_no_name_stays_on_a_webcam_that_is_not_being_recognised(page, service):
    enroll(service, 2, name="Ada")
    control(page, "Use the webcam").dblclick()
    label = page.locator(".live text")
    expect(label).to_have_text("1 Ada")
    page.shot("live")
    with failing(page, "recognize"):
        sees(page, "Not recognising. The service cannot be reached.")
        expect(page.get_by_text("Ada")).to_have_count(0)
    expect(label).to_have_text("1 Ada")
    with delayed(page, "recognize"):
        expect(page.get_by_text("Ada")).to_have_count(0)
    expect(label).to_have_text("1 Ada")
    assert cameras_on(page) == 1
    press(page, "Stop the webcam")
    expect(control(page, "Use the webcam")).to_be_focused()
    assert (cameras_on(page), page.get_by_text("Ada").count()) == (0, 0)
    for end in (lambda: visit(page, "Video"), lambda: press(page, "Freeze this frame")):
        visit(page, "Recognise")
        press(page, "Use the webcam")
        expect(label).to_have_text("1 Ada")
        end()
        expect(label).to_have_count(0)
        assert cameras_on(page) == 0
    expect(control(page, "Why?")).to_be_visible()


def test_on_a_phone_no_page_scrolls_sideways(phone, service):
    enroll(service, 2, name="A" * 80)
    choose(phone, photo(2, 6))
    press(phone, "Why?")
    phone.get_by_text("Candidates and the Markov chain").click()
    assert_fits(phone)
    phone.shot("Recognise")
    for name in ("Enroll", "Video", "Persons", "Archive", "Search", "Settings"):
        visit(phone, name)
        expect(phone.get_by_text("Loading…")).to_have_count(0)
        assert_fits(phone)
        phone.shot(name)


def test_a_verdict_follows_the_persons(page, service):
    choose(page, photo(2, 6))
    expect(page.get_by_role("heading", level=2)).to_have_text("Unknown")
    visit(page, "Persons")
    enroll(service, 2)
    visit(page, "Recognise")
    expect(page.get_by_role("heading", level=2)).to_have_text("s2")
