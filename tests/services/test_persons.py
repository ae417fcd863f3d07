import numpy as np
import pytest

from markovface.vision.geometry import landmarks
from tests.conftest import ENROLLED
from tests.databases import count
from tests.faces import enroll, face, named, orl, problem

pytestmark = pytest.mark.storage


def test_pages_cover_everybody_once(office):
    names, cursor = [], ""
    while cursor is not None:
        page = office.get("/persons", params={"limit": 4, "cursor": cursor}).json()
        assert (page["total"], len(page["items"])) == (len(ENROLLED), 4)
        names, cursor = names + [person["name"] for person in page["items"]], page["next_cursor"]
    assert names == [f"s{person}" for person in ENROLLED]


def test_the_name_filter_is_exact(office):
    assert [p["name"] for p in office.get("/persons", params={"name": " s1"}).json()["items"]] == ["s1"]
    assert office.get("/persons", params={"name": "s%"}).json() == {"items": [], "total": 0, "next_cursor": None}


def test_show_and_rename(client):
    enrolled = enroll(client, 2)
    route = f"/persons/{enrolled['person']['id']}"
    assert client.get(route).json()["samples"] == enrolled["samples"]
    enroll(client, 3, [1])
    problem(client.patch(route, json={"name": "s3"}), 409, "name_taken")
    problem(
        client.patch(route, content='{"name": "\\ud800"}', headers={"content-type": "application/json"}),
        422,
        "bad_name",
    )
    assert client.patch(route, json={"name": "Ada"}).json() == enrolled["person"] | {"name": "Ada"}
    assert named(client, orl(2, 6)) == "Ada"


def test_erasing_a_person(client, tmp_path):
    enroll(client, 3, [1])
    route = f"/persons/{enroll(client, 2)['person']['id']}"
    assert client.delete(route).status_code == 204
    assert {count(tmp_path, table) for table in ("persons", "details", "samples", "contributions", "derived")} == {1}
    assert [c["name"] for c in face(client, orl(2, 6))["candidates"]] == ["s3"]
    problem(client.get(route), 404, "person_not_found")
    problem(client.delete(route), 404, "person_not_found")


def test_erasing_samples_retrains_down_to_none(client):
    right, wrong = enroll(client, 2, [1]), enroll(client, 3, [1], name="s2", force="true")
    route = f"/persons/{right['person']['id']}"
    assert named(client, orl(3, 1)) == "s2"
    assert client.delete(f"{route}/samples/{wrong['samples'][0]['id']}").status_code == 204
    assert (named(client, orl(3, 1)), named(client, orl(2, 1))) == (None, "s2")

    client.delete(f"{route}/samples/{right['samples'][0]['id']}")
    assert client.get(route).json()["samples"] == []
    assert face(client, orl(2, 1))["candidates"] == []
    problem(
        client.post("/verify", data={"person_id": right["person"]["id"]}, files={"image": orl(2, 1)}), 409, "no_samples"
    )


def test_a_sample_is_only_reached_through_its_person(client):
    one, other = enroll(client, 2, [1]), enroll(client, 3, [1])
    problem(
        client.delete(f"/persons/{one['person']['id']}/samples/{other['samples'][0]['id']}"), 404, "sample_not_found"
    )


def test_correcting_landmarks_retrains_the_d_asm(client):
    enrolled = enroll(client, 2, [1])
    route = f"/persons/{enrolled['person']['id']}/samples/{enrolled['samples'][0]['id']}"
    before, stored = face(client, orl(2, 1))["landmarks"], client.get(route).json()["landmarks"]
    points = [point if i in landmarks.PUPILS else None for i, point in enumerate(stored)]
    points[landmarks.CHIN] = [stored[landmarks.CHIN][0], round(stored[landmarks.CHIN][1] - 6, 2)]

    corrected = client.patch(route, json={"points": points}).json()
    assert corrected == client.get(route).json()
    assert (corrected["landmark_source"], corrected["landmarks"][landmarks.CHIN]) == (
        "completed",
        points[landmarks.CHIN],
    )
    assert face(client, orl(2, 1))["landmarks"][landmarks.CHIN][1] < before[landmarks.CHIN][1] - 2

    problem(client.patch(route, json={"points": np.array(stored)[:, ::-1].tolist()}), 422, "bad_landmarks")
    assert client.get(route).json() == corrected
