import numpy as np
import pytest
from PIL import Image

from markovface.pipeline import finder
from tests.conftest import ENROLLED, serving
from tests.faces import detected_points, faces, group_photo, named, opened, orl, problem, saved, send_enroll

GREY = opened(orl(2, 6)).resize((184, 224), Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "PPM")),
        ("GIF", "P"),
        ("JPEG", "CMYK"),
        ("PNG", "RGBA"),
        ("PNG", "LA"),
    ],
)
def test_formats(office, kind, mode):
    assert named(office, saved(GREY.convert(mode), kind)) == "s2"


@pytest.mark.parametrize(("kind", "factor"), [("PNG", 257), ("TIFF", 16), ("PPM", 257)])
def test_sixteen_bits(office, kind, factor):
    assert named(office, saved(Image.fromarray(np.asarray(GREY).astype(np.uint16) * factor), kind)) == "s2"


def test_a_small_face_in_a_large_jpeg_is_read_at_full_size(tmp_path):
    wall = Image.new("L", (3600, 2700), 70)
    wall.paste(GREY, (2001, 1503))
    with serving(tmp_path, min_face_size=0.04) as client:
        points = detected_points(client, saved(wall, "JPEG", quality=95))
        assert np.abs(points - [2001, 1503] - detected_points(client, saved(GREY))).mean() < 0.7


def test_a_200_megapixel_phone_photo_is_enrolled(client):
    wall = Image.new("L", (16320, 12240), 70)
    wall.paste(opened(orl(2, 1)).resize((2760, 3360)), (9000, 5000))
    enrolled = send_enroll(client, "Ada", [("a.jpg", saved(wall, "JPEG"))]).json()
    route = f"/persons/{enrolled['person']['id']}/samples/{enrolled['samples'][0]['id']}"
    found = detected_points(client, client.get(f"{route}/image").content)
    assert np.abs(found - client.get(route).json()["landmarks"]).mean() < 1.5
    assert named(client, orl(2, 2)) == "Ada"


def test_too_many_faces_are_refused(office, monkeypatch):
    monkeypatch.setattr(finder, "MAX_FACES", 2)
    problem(
        office.post("/detect", files={"image": group_photo(orl(2, 1), orl(3, 1), orl(4, 1))}), 413, "too_many_faces"
    )


def test_a_crowd(office):
    persons, wall = list(range(1, 41)), Image.new("L", (1100, 600), 70)
    for place, person in enumerate(persons):
        wall.paste(opened(orl(person, 1)), (110 * (place % 10) + 9, 150 * (place // 10) + 19))
    found = faces(office, saved(wall))
    assert len(found) == len(persons)
    assert sorted(f["match"]["name"] for f in found if f["match"]) == sorted(f"s{person}" for person in ENROLLED)


def test_too_many_pixels_are_refused_from_the_header(office):
    reply = office.post("/detect", files={"image": ("huge.pgm", b"P5 9000 9000 255 ")})
    assert "huge.pgm" in problem(reply, 413, "too_many_pixels")["detail"]


@pytest.mark.parametrize(
    "data", [b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", saved(GREY)[:2000], b"P5 0 0 255 "]
)
def test_an_unusable_file(office, data):
    assert (
        "é.png"
        in problem(office.post("/recognize", files={"image": ("é.png", data)}), 422, "unreadable_image")["detail"]
    )
