"""Photos as cameras and phones write them, which every viewer opens."""

import struct

import numpy as np
import pytest
from PIL import Image

from tests.faces import faces, group_photo, named, opened, orl, problem, saved, send_enroll, stored_as
from tests.sightings import by_id, keep
from tests.videos import encoded, tracks, walk

PHOTO = opened(orl(2, 6)).resize((920, 1120), Image.Resampling.BICUBIC).convert("RGB")
JPEG = saved(PHOTO, "JPEG", quality=90)


def reply(client, data):
    return client.post("/recognize", files={"image": data})


def assert_as_plain(client, data):
    found, plain = reply(client, data).json(), reply(client, saved(PHOTO, "BMP")).json()
    assert found["image"] == plain["image"]
    assert found["faces"][0]["box"] == pytest.approx(plain["faces"][0]["box"], abs=25)
    assert [one["match"]["name"] for one in found["faces"]] == ["s2"]


def thumbnail_first(tags):
    """Tag 254 marks a page as a copy of reduced size."""
    (main := PHOTO.copy()).encoderinfo = {"tiffinfo": {254: 0}}
    return saved(PHOTO.reduce(5), "TIFF", tiffinfo={254: 1} | tags, save_all=True, append_images=[main])


def test_a_heic_is_not_answered_from_its_thumbnail(office):
    assert_as_plain(office, saved(PHOTO, "HEIF", thumbnails=[900], enc_params={"preset": "ultrafast"}))


def test_a_tiff_is_not_answered_from_its_thumbnail(office):
    assert_as_plain(office, thumbnail_first({}))


def test_a_raw_file_is_called_one(office):
    dng = thumbnail_first({50706: b"\x01\x04\x00\x00"})
    assert "raw file" in problem(reply(office, dng), 422, "unreadable_image")["detail"]


def test_an_exif_tag_of_the_wrong_type_leaves_the_orientation_usable(office):
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    assert_as_plain(office, saved(PHOTO.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_junk_in_place_of_exif(office, kind):
    assert_as_plain(office, saved(PHOTO, kind, exif=b"Exif\0\0" + b"junk" * 9))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_part_of_its_picture(office, options):
    whole = saved(PHOTO, "JPEG", quality=90, **options)
    assert_as_plain(office, whole[:-2])
    for share in (0.3, 0.6, 0.98):
        problem(reply(office, whole[: int(share * len(whole))]), 422, "unreadable_image")


def test_what_follows_a_jpeg_is_left_alone(office):
    """A phone's motion photo has a video there."""
    assert_as_plain(office, JPEG + b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 99)


@pytest.mark.storage
def test_a_box_chooses_the_face_to_enroll(client):
    both = group_photo(orl(2, 1), orl(3, 1))
    box = max((found["box"] for found in faces(client, both, "/detect")), key=lambda box: box["x"])
    sent = send_enroll(client, "right", [("two.png", both)], box=",".join(map(str, box.values())))
    assert (sent.status_code, named(client, orl(3, 1)), named(client, orl(2, 1))) == (201, "right", None)


def test_faces_on_the_seams_of_a_panorama_are_found_once_each(sface):
    """YuNet sees so wide a picture in tiles."""
    wall, places = Image.new("L", (5000, 400), 70), range(40, 4900, 233)
    for x in places:
        wall.paste(opened(orl(2, 6)).resize((64, 78), Image.Resampling.BICUBIC), (x, 150))
    found = faces(sface, saved(wall))
    centres = np.sort([one["box"]["x"] + one["box"]["width"] / 2 for one in found])
    assert centres == pytest.approx(np.array(places) + 32, abs=8)


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF", "HEIF"])
def test_a_preview_is_upright_whatever_the_format(office, kind):
    shown = opened(office.post("/preview?size=112", files={"image": stored_as(PHOTO, 6, kind)}).content)
    assert (shown.format, shown.size, dict(shown.getexif())) == ("JPEG", (92, 112), {})
    assert np.abs(np.asarray(shown.convert("L"), float) - np.asarray(opened(orl(2, 6)))).mean() < 5


@pytest.mark.storage
def test_a_files_own_time_is_preferred_on_request(client):
    (exif := Image.Exif())[0x0132] = "2020:06:01 12:00:00"
    dated, query = saved(PHOTO, "JPEG", exif=exif), {"seen_at": "2021-01-01T00:00:00Z"}
    ids = keep(client, dated, "a", file_clock=120, **query) + keep(client, dated, "b", **query)
    ids += keep(client, JPEG, "c", file_clock=120, **query)
    film = encoded(walk(2, 3), metadata={"creation_time": "2019-03-04T05:06:07Z"})
    ids += [track["sighting_id"] for track in tracks(client, film, keep=True, source="d", file_clock=120, **query)]
    assert by_id(client, "seen_at", ids) == ["2020-06-01T10:00:00Z", *[query["seen_at"]] * 2, "2019-03-04T05:06:07Z"]
