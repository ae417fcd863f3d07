"""External ids, metadata, namesakes, merging, and finding persons."""

import json

import pytest

from tests.faces import enroll, face, made, named, orl, problem, send_enroll

pytestmark = pytest.mark.storage


def listed(client, **query):
    return [person["name"] for person in client.get("/persons", params=query).json()["items"]]


def test_namesakes_are_kept_apart_by_their_external_ids(client):
    one, other = (enroll(client, person, [1, 2], name="Li Wei", external_id=f"00{person}") for person in (2, 3))
    assert one["person"]["id"] != other["person"]["id"]
    found = face(client, orl(3, 1))
    assert (found["match"]["external_id"], [c["external_id"] for c in found["candidates"]]) == ("003", ["003", "002"])
    assert client.get("/persons?external_id=002").json()["items"] == [one["person"]]
    assert [listed(client, external_id=text) for text in ("2", "")] == [[], []]

    photo = [("a", orl(2, 3))]
    problem(send_enroll(client, "Li Wei", photo), 409, "ambiguous_name")
    assert client.delete("/api/v1/recognition/subjects/Li Wei").status_code == 400
    assert send_enroll(client, None, photo, external_id=" 002 ").json()["person"]["samples"] == 3
    problem(send_enroll(client, None, photo, external_id="004"), 404, "person_not_found")
    problem(send_enroll(client, None, photo, external_id="002", person_id=one["person"]["id"]), 422, "name_or_id")
    made(client, "/persons", name="Bo", external_id="1")
    made(client, "/persons", name="Cy", external_id="2b")
    assert client.put("/api/v1/recognition/subjects/Bo", json={"subject": "Cy"}).json()["code"] == 43
    misnamed = enroll(client, 2, [4], name="Bob", external_id="002")
    assert (misnamed["person"]["name"], [w["code"] for w in misnamed["warnings"]]) == ("Li Wei", ["name_differs"])


def test_creating_never_adds_to_anybody(client):
    ada = made(client, "/persons", name="Ada")
    assert (ada["external_id"], ada["metadata"], ada["samples"]) == (None, {}, 0)
    problem(client.post("/persons", json={"name": "Ada"}), 409, "name_taken")
    second = made(client, "/persons", name="Ada", external_id="7")
    problem(client.post("/persons", json={"name": "Bob", "external_id": "7"}), 409, "external_id_taken")
    problem(client.post("/persons", json={"name": "Bob", "external_id": 7}), 422, "invalid_request")
    problem(client.post("/persons", json={"name": "Bob", "external_id": " "}), 422, "bad_external_id")
    problem(client.patch(f"/persons/{ada['id']}", json={"external_id": "7"}), 409, "external_id_taken")
    problem(client.patch(f"/persons/{second['id']}", json={"external_id": None}), 409, "name_taken")
    assert client.patch(f"/persons/{ada['id']}", json={"metadata": {"a": 1}}).json() == ada | {"metadata": {"a": 1}}


def test_a_change_touches_only_what_it_names(client):
    metadata = {"team": "nuit é \0", "shifts": [1, 2.5, None], "big": 10**30}
    person = enroll(client, 2, [1], external_id="7", metadata=json.dumps(metadata))["person"]
    route = f"/persons/{person['id']}"
    assert client.get(route).json()["metadata"] == enroll(client, 2, [2])["person"]["metadata"] == metadata
    assert enroll(client, 2, [2], metadata='{"a": 1}')["person"]["metadata"] == {"a": 1}
    changed = client.patch(route, json={"external_id": "8"}).json()
    assert changed == person | {"external_id": "8", "metadata": {"a": 1}, "samples": 2}
    assert face(client, orl(2, 1))["match"]["external_id"] == "8"
    assert client.patch(route, json={"metadata": None, "external_id": None}).json() == changed | {
        "metadata": {},
        "external_id": None,
    }
    for value in ("1", "true", "1.0"):
        assert value in client.patch(route, json={"metadata": {"a": json.loads(value)}}).text.partition('"a":')[2][:4]
    problem(client.patch(route, json={"name": None}), 422, "bad_name")


def test_metadata_is_an_object_within_the_limits(client):
    bad = ["[]", "7", "{", '{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}', json.dumps({"a": "x" * 16_377})]
    for text in (*bad, '{"a":' * 33 + "1" + "}" * 33, "[" * 100_000):
        problem(send_enroll(client, "a", [("a", orl(2, 1))], metadata=text), 422, "bad_metadata")
    assert listed(client) == []
    for name, text in (("long", json.dumps({"a": "x" * 16_376})), ("deep", '{"a":' * 32 + "1" + "}" * 32)):
        assert made(client, "/persons", name=name, metadata=json.loads(text))["metadata"] == json.loads(text)


def test_merging_keeps_every_photo_once_and_fills_in_what_is_missing(client):
    ada = enroll(client, 2, [1, 2], name="Ada", metadata='{"a": 1}')["person"]
    other = enroll(client, 2, [2, 3], name="A. L.", external_id="7", metadata='{"a": 2, "b": 3}')
    route = f"/persons/{ada['id']}/merge"
    problem(client.post(route, json={"person_id": ada["id"]}), 422, "same_person")
    merged = client.post(route, json={"person_id": other["person"]["id"]}).json()
    assert merged == ada | {"samples": 3, "external_id": "7", "metadata": {"a": 1, "b": 3}}
    assert other["samples"][1] in client.get(f"/persons/{ada['id']}").json()["samples"]
    assert (listed(client), named(client, orl(2, 3)), client.get("/collections/default").json()["persons"]) == (
        ["Ada"],
        "Ada",
        1,
    )
    problem(client.post(route, json={"person_id": other["person"]["id"]}), 404, "person_not_found")
    empty = made(client, "/persons", name="no photos")
    assert client.post(route, json={"person_id": empty["id"]}).json() == merged
    assert named(client, orl(2, 3)) == "Ada"


def test_search_ignores_case_and_accents(client):
    for name in ("Zoë 100%", "zoe", "ÉMILE", "Søren Łuk", "Strauß", "İpek", "김민준", "O’Neil"):
        made(client, "/persons", name=name)
    wanted = {
        "ZOE": 2,
        "zoe\u0308": 2,
        "%": 1,
        "_": 0,
        "emi": 1,
        "soren lu": 1,
        "STRAUSS": 1,
        "ipek": 1,
        "민": 1,
        "미": 0,
    }
    wanted |= {"o'n": 1, "\0": 0}
    assert {text: client.get("/persons", params={"search": text}).json()["total"] for text in wanted} == wanted


@pytest.mark.parametrize(
    ("sort", "order"), [("oldest", [0, 1, 2, 3, 4, 5]), ("newest", [5, 4, 3, 2, 1, 0]), ("name", [3, 1, 4, 2, 5, 0])]
)
def test_pages_in_each_order_go_on_after_their_last_person_is_erased(client, sort, order):
    for number, name in enumerate(("Zed", "bob", "Émile", "Ada", "Bob", "Eva")):
        made(client, "/persons", name=name, external_id=str(number))
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/persons", params={"sort": sort, "limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + [int(person["external_id"]) for person in page["items"]], page["next_cursor"]
        client.delete(f"/persons/{page['items'][-1]['id']}").raise_for_status()
    assert seen == order
