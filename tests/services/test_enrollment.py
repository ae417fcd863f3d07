import base64
import io
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import numpy as np
import pytest
from PIL import Image

from markovface.core.domain import Upload
from markovface.core.limits import MAX_PHOTOS_PER_REQUEST
from markovface.services.enrollment import Request
from markovface.storage.features import FeatureRepository
from markovface.vision.geometry import landmarks
from tests.faces import (
    detected_points,
    enroll,
    group_photo,
    named,
    no_face,
    opened,
    orl,
    points_file,
    problem,
    saved,
    send_enroll,
)

pytestmark = pytest.mark.storage


def everyone(client):
    return [(person["name"], person["samples"]) for person in client.get("/persons").json()["items"]]


def test_one_photo_is_enough_and_more_can_follow_by_name_or_id(client):
    person = enroll(client, 2, [1], name="Ada")["person"]
    assert named(client, orl(2, 3)) == "Ada"
    assert enroll(client, 2, [2, 3], name="Ada")["person"] == person | {"samples": 3}
    reply = send_enroll(client, None, [("4.pgm", orl(2, 4))], person_id=person["id"])
    assert reply.json()["person"]["samples"] == 4


def test_names_are_text_compared_after_nfc_and_trimming(client):
    name = "Zoë <b>'; DROP TABLE persons; -- 李/%"
    enroll(client, 2, [1], name=name)
    enroll(client, 2, [2], name="  " + name.replace("ë", "e\u0308") + "\t")
    assert everyone(client) == [(name, 2)]
    assert named(client, orl(2, 3)) == name


@pytest.mark.parametrize(
    ("form", "status", "code"),
    [
        ({"name": " "}, 422, "bad_name"),
        ({"name": "a\0b"}, 422, "bad_name"),
        ({"name": "x" * 201}, 422, "bad_name"),
        ({}, 422, "name_or_id"),
        ({"name": "a", "person_id": "b"}, 422, "name_or_id"),
        ({"person_id": "nobody"}, 404, "person_not_found"),
    ],
)
def test_a_bad_name_or_id(office, form, status, code):
    problem(office.post("/enroll", data=form, files={"images": orl(2, 1)}), status, code)


def test_full_partial_and_no_labels(client):
    photos = [(f"{n}.pgm", orl(2, n)) for n in (1, 2, 3)]
    full, partial = (detected_points(client, data) for _, data in photos[:2])
    files = [("2.json", points_file((partial[landmarks.FIVE] + 1).tolist())), ("1.json", points_file(full.tolist()))]
    reply = send_enroll(client, "Ada", photos, files).json()
    assert [(s["filename"], s["landmark_source"]) for s in reply["samples"]] == [
        ("1.pgm", "labelled"),
        ("2.pgm", "completed"),
        ("3.pgm", "automatic"),
    ]
    stored = client.get(f"/persons/{reply['person']['id']}/samples/{reply['samples'][1]['id']}").json()
    assert np.flatnonzero(stored["labelled"]).tolist() == sorted(landmarks.FIVE)
    assert named(client, orl(2, 6)) == "Ada"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[:, ::-1], "shape of a face"),
        (lambda p: p[landmarks.MIRROR], "shape of a face"),
        (lambda p: p * 4, "outside"),
        (lambda p: p / 100, "fractions"),
        (lambda p: p / 2, "no face at these points"),
        (lambda p: p[landmarks.PUPILS][::-1], "no face at these points"),
    ],
)
def test_points_that_cannot_be_the_face_are_refused(office, spoil, cause):
    points = spoil(detected_points(office, orl(2, 1))).tolist()
    reply = send_enroll(office, "Ada", [("a.pgm", orl(2, 1))], [("a.json", points_file(points))])
    (error,) = problem(reply, 422, "enrollment_refused")["errors"]
    assert (error["filename"], error["code"]) == ("a.json", "bad_landmarks")
    assert cause in error["detail"]


@pytest.mark.parametrize("name", ["Ada", "Somebody new"])
def test_every_bad_file_is_listed_and_nothing_changes(client, name):
    enroll(client, 2, [1], name="Ada")
    photos = [
        ("good.pgm", orl(2, 2)),
        ("empty.jpg", b""),
        ("notes.jpg", b"hello"),
        ("cut.jpg", saved(opened(orl(2, 3)), "JPEG")[:900]),
        ("wall.png", no_face()),
        ("two.png", group_photo(orl(2, 4), orl(3, 1))),
    ]
    refusal = problem(send_enroll(client, name, photos, [("good.json", b"[")]), 422, "enrollment_refused")
    assert {error["filename"]: error["code"] for error in refusal["errors"]} == {
        "good.json": "bad_landmarks",
        "empty.jpg": "empty_file",
        "notes.jpg": "unreadable_image",
        "cut.jpg": "unreadable_image",
        "wall.png": "no_face",
        "two.png": "several_faces",
    }
    assert all(error["filename"] in refusal["detail"] for error in refusal["errors"])
    assert everyone(client) == [("Ada", 1)]


def test_a_failure_after_the_samples_are_written_leaves_nothing(client, monkeypatch):
    monkeypatch.setattr(FeatureRepository, "add_person", lambda *_: 1 / 0)
    problem(send_enroll(client, "Ada", [("a", orl(2, 1))]), 500, "internal_error")
    assert everyone(client) == []


def test_too_many_photos(office):
    problem(send_enroll(office, "Ada", [("a", b"x")] * (MAX_PHOTOS_PER_REQUEST + 1)), 413, "too_many_photos")


@pytest.mark.parametrize(("select", "person"), [("largest", 4), ("central", 3)])
def test_select_chooses_the_face(client, select, person):
    photo = group_photo(orl(2, 1), orl(3, 1), orl(4, 1), zooms=[1.2, 1.2, 2])
    assert send_enroll(client, "chosen", [("group.png", photo)], select=select).status_code == 201
    assert [p for p in (2, 3, 4) if named(client, orl(p, 1))] == [person]


def test_the_same_photo_is_stored_once_but_takes_new_labels(client):
    first = enroll(client, 2, [1, 1])
    eyes = points_file(detected_points(client, orl(2, 1))[landmarks.PUPILS].tolist())
    again = send_enroll(client, "s2", [("copy.pgm", orl(2, 1))], [("copy.json", eyes)]).json()
    assert again["samples"] == [first["samples"][0] | {"landmark_source": "completed", "quality": ANY}]
    assert [warning["code"] for warning in again["warnings"]] == ["duplicate_photo"]
    assert everyone(client) == [("s2", 1)]


def test_somebody_elses_photo_needs_force(client):
    enroll(client, 2)
    enroll(client, 3)
    refusal = problem(send_enroll(client, "s2", [("x.pgm", orl(3, 6))]), 422, "enrollment_refused")
    assert [error["code"] for error in refusal["errors"]] == ["different_person"]
    forced = enroll(client, 3, [6], name="s2", force="true")
    assert [warning["code"] for warning in forced["warnings"]] == ["similar_to_other_person"]
    assert forced["person"]["samples"] == 6


@pytest.mark.sqlite
def test_only_the_face_region_is_stored_and_no_metadata(client, tmp_path):
    wall, exif = Image.new("RGB", (1500, 1000), (90, 60, 60)), Image.Exif()
    wall.paste(opened(orl(2, 1)).resize((368, 448)), (900, 300))
    exif[0x013B] = "the photographer"
    reply = send_enroll(
        client, "Ada", [("C:\\home\\фото.jpg", saved(wall, "JPEG", exif=exif, comment="a remark"))]
    ).json()
    route = f"/persons/{reply['person']['id']}/samples/{reply['samples'][0]['id']}"
    sample, image = client.get(route).json(), client.get(f"{route}/image").content

    assert sample["filename"] == "фото.jpg"
    assert base64.b64decode(sample["image"]) == image
    assert max(Image.open(io.BytesIO(image)).size) < 400
    assert np.abs(detected_points(client, image) - sample["landmarks"]).mean() < 1.5
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"Ada" in on_disk
    assert b"the photographer" not in on_disk
    assert b"a remark" not in on_disk


def test_concurrent_enrollments_of_one_name_lose_no_photo(client):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: enroll(client, 2, [number]), range(1, 7)))
    assert everyone(client) == [("s2", 6)]


def test_somebody_who_is_enrolled_while_photos_are_examined_is_still_warned_of(client):
    enrollment = client.app_state["runtime"].services.within().enrollment
    examined = enrollment.examine(Request([Upload("a.pgm", orl(2, 6))], "Ada"))
    enroll(client, 2)
    assert [warning.code for warning in enrollment.store(examined).warnings] == ["similar_to_other_person"]
