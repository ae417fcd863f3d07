from playwright.sync_api import expect

from tests.console.steps import assert_fits, choose, give_key, photo, press, sees, visit
from tests.faces import enroll
from tests.server import server


def new_key(page, label, **choices):
    press(page, "New key")
    page.get_by_label("What it is for").fill(label)
    for index, value in enumerate(choices.values()):
        page.get_by_role("dialog").get_by_role("combobox").nth(index).select_option(value)
    press(page, "Create")
    secret = page.get_by_label("Secret").input_value()
    press(page, "Done")
    return secret


def test_from_an_open_service_to_two_sites_with_keys(open_page, tmp_path):
    with server(tmp_path) as client:
        visit(page := open_page(client), "Settings")
        enroll(client, 3, name="Of the default")
        press(page, "New collection")
        page.get_by_label("Name", exact=True).fill("north #1")
        page.get_by_label("Name at most one stranger in").fill("5000")
        press(page, "Save")
        sees(page, "1 in 5,000")
        press(page, "Edit north #1")
        page.get_by_label("Keep sightings for days").fill("30")
        press(page, "Save")
        sees(page, "30 days")
        assert_fits(page)

        admin = new_key(page, "admin")
        assert client.get("/persons").status_code == 401
        client.headers["x-api-key"] = admin
        north = client.get("/collections").json()["items"][1]
        assert (north["name"], north["false_match_rate"], north["keep_days"]) == ("north #1", 0.0002, 30)
        own = new_key(page, "the north's", role="manage", collection="north #1")
        page.shot("settings")

        visit(page, "Persons")
        sees(page, "Of the default")
        page.get_by_role("combobox", name="Collection").select_option("north #1")
        sees(page, "Nobody is enrolled yet")
        visit(page, "Enroll")
        choose(page, photo(2, 1))
        page.get_by_label("Name", exact=True).fill("Ada")
        press(page, "Enroll")
        sees(page, "Ada now has 1 photo.")
        assert [one["name"] for one in client.get("/persons", headers={"x-api-key": own}).json()["items"]] == ["Ada"]

        visit(page, "Persons")
        page.get_by_role("combobox", name="Collection").select_option("default")
        sees(page, "Of the default")
        press(page, "Forget key")
        expect(page.get_by_text("Of the default")).to_have_count(0)
        give_key(page, own)
        expect(page.get_by_role("link", name="Ada")).to_be_visible()
        visit(page, "Settings")
        sees(page, "need a key that is not limited")
        press(page, "Forget key")
        give_key(page, admin)
        press(page, "Revoke the north's")
        press(page, "Revoke")
        expect(page.get_by_text("the north's")).to_have_count(0)
        assert client.get("/persons", headers={"x-api-key": own}).status_code == 401
        press(page, "Erase north #1")
        page.keyboard.type("north\n")
        sees(page, "That is not its name.")
        page.keyboard.type(" #1\n")
        expect(page.get_by_text("north #1")).to_have_count(0)
        assert client.get("/collections").json()["total"] == 1
