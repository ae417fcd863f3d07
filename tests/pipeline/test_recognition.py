import numpy as np
import pytest
from PIL import Image, ImageOps

from markovface.vision.geometry import landmarks
from tests.conftest import ENROLLED, serving
from tests.faces import (
    detected_points,
    enroll,
    face,
    faces,
    group_photo,
    named,
    no_face,
    opened,
    orl,
    points_file,
    problem,
    saved,
)

pytestmark = pytest.mark.storage
STRANGERS = [person for person in range(1, 41) if person not in ENROLLED]


@pytest.mark.parametrize("mode", ["mixture", "paper", "bottom_up"])
def test_enrolled_persons_are_named_and_strangers_are_not(office, mode):
    own = [(f"s{p}", face(office, orl(p, n), mode=mode)) for p in ENROLLED for n in (6, 8, 10)]
    assert all(found["candidates"][0]["name"] == name for name, found in own)
    assert sum(found["match"] is not None for _, found in own) >= 0.9 * len(own)

    strangers = [found for p in STRANGERS for n in (1, 6) for found in faces(office, orl(p, n), mode=mode)]
    assert len(strangers) > 50
    assert sum(found["match"] is not None for found in strangers) <= 1
    assert np.median([found["candidates"][0]["confidence"] for found in strangers]) < 0.3


def test_candidates_are_distinct_persons_in_falling_confidence(office):
    candidates = face(office, orl(20, 1), top_k=100)["candidates"]
    assert sorted(c["name"] for c in candidates) == sorted(f"s{person}" for person in ENROLLED)
    confidences = [c["confidence"] for c in candidates]
    assert confidences == sorted(confidences, reverse=True)
    assert face(office, orl(20, 1), top_k=1)["candidates"] == [pytest.approx(candidates[0], abs=1e-5)]


def test_a_stricter_false_match_rate_names_fewer(tmp_path):
    def names(rate):
        with serving(tmp_path, false_match_rate=rate) as client:
            enroll(client, 1, [1])
            return sum(named(client, orl(1, number)) == "s1" for number in range(2, 11))

    assert names(0.1) > names(1e-7)


def test_every_face_of_a_group_largest_first_and_each_person_once(office):
    found = faces(office, group_photo(orl(2, 6), orl(3, 6), orl(20, 1), orl(2, 7), zooms=[1.3, 2.2, 1.7, 1]))
    assert [round(f["box"]["x"] // 260) for f in found] == [1, 2, 0, 3]
    assert [f["candidates"][0]["name"] for f in found[2:]] == ["s2", "s2"]
    assert sorted(f["match"]["name"] for f in found if f["match"]) == ["s2", "s3"]


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (40_000, 30), (19, 400), (256, 256)])
def test_no_face_is_an_empty_list(office, size):
    assert faces(office, saved(opened(no_face()).resize(size))) == []


def test_noise_holds_no_face(office):
    rng = np.random.default_rng(0)
    for grain in (10, 20, 40, 80):
        noise = Image.fromarray(rng.integers(0, 256, (grain, grain), np.uint8))
        assert faces(office, saved(noise.resize((240, 240), Image.Resampling.BICUBIC))) == []


@pytest.mark.parametrize("degrees", [-60, -30, -15, 45, 90, 180, 270])
def test_tilted_and_sideways_faces(office, degrees):
    upright = face(office, group_photo(orl(2, 6)))
    turned = face(
        office, saved(opened(group_photo(orl(2, 6))).rotate(-degrees, Image.Resampling.BICUBIC, fillcolor=70))
    )
    assert turned["match"]["name"] == "s2"
    assert abs((turned["pose"]["roll"] - upright["pose"]["roll"] - degrees + 180) % 360 - 180) < 3


def test_a_tilted_head_beside_an_upright_one(office):
    wall = opened(group_photo(orl(2, 6), orl(3, 6)))
    wall.paste(opened(group_photo(orl(3, 6))).rotate(65, Image.Resampling.BICUBIC, fillcolor=70), (260, 0))
    assert sorted(found["match"]["name"] for found in faces(office, saved(wall))) == ["s2", "s3"]


@pytest.mark.parametrize("box", ["80,125,100,100", "55,50,150,190", "0,0,260,300"])
def test_a_box_replaces_detection_however_loose(office, box):
    found = face(office, group_photo(orl(2, 6), orl(3, 6)), data={"box": box})
    assert found["match"]["name"] == "s2"
    assert ",".join(str(value) for value in found["box"].values()) == box


def test_a_box_without_a_face_names_nobody(office):
    found = face(office, no_face(), data={"box": "20,20,150,150"})
    assert (found["landmarks"], found["match"], found["candidates"]) == (None, None, [])


@pytest.mark.parametrize("box", ["1,2,3", "a,b,c,d", "0,0,nan,9", "0,0,-50,50", "500,500,50,50", "0,0,1e300,1e300"])
def test_a_bad_box(office, box):
    problem(office.post("/detect", data={"box": box}, files={"image": orl(2, 6)}), 422, "bad_box")


def test_landmarks_replace_gp_asm(office):
    points = detected_points(office, orl(2, 6)) + 0.75
    found = face(office, orl(2, 6), landmarks=("any.json", points_file(points.tolist())), mode="bottom_up")
    assert np.abs(found["landmarks"] - points).max() < 0.011
    assert found["match"]["name"] == "s2"


def test_a_mirror_image_has_mirrored_landmarks(office):
    found, mirror = (detected_points(office, data) for data in (orl(1, 2), saved(ImageOps.mirror(opened(orl(1, 2))))))
    assert np.abs(landmarks.mirrored(mirror, 92) - found).mean() < 1


@pytest.mark.parametrize(("probe", "same"), [(2, True), (3, False), (20, False)])
def test_verify_against_a_person_or_a_photo(office, probe, same):
    person = office.get("/persons", params={"name": "s2"}).json()["items"][0]
    replies = [
        office.post("/verify", data={"person_id": person["id"]}, files={"image": orl(probe, 6)}).json(),
        office.post("/verify", files={"image": orl(probe, 6), "reference": orl(2, 1)}).json(),
    ]
    assert [(reply["match"], reply["confidence"] > 0.95) for reply in replies] == [(same, same)] * 2


def test_verify_needs_one_face_and_one_thing_to_compare_with(office):
    problem(office.post("/verify", files={"image": orl(2, 6)}), 422, "person_or_reference")
    problem(office.post("/verify", data={"person_id": "x"}, files={"image": orl(2, 6)}), 404, "person_not_found")
    problem(office.post("/verify", files={"image": orl(2, 6), "reference": no_face()}), 422, "no_face")
    two = group_photo(orl(2, 6), orl(3, 6))
    problem(office.post("/verify", files={"image": two, "reference": orl(2, 1)}), 422, "several_faces")
