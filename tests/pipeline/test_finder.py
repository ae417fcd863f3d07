"""Which faces are found, how small, and which of them a photo is of."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from markovface.core.domain import DetectorKind
from markovface.pipeline.engine import build_finder
from markovface.pipeline.finder import central, subjects
from markovface.pipeline.passes import PASSES
from markovface.research.datasets import read_manifest
from markovface.vision.detection.cascade import Cascade
from markovface.vision.detection.yunet import YuNet
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.picture import Picture
from markovface.vision.models import ModelStore
from tests.conftest import serving
from tests.faces import faces, group_photo, no_face, opened, orl, problem, saved, send_enroll
from tests.videos import encoded

ORL_FACE = 84  # pixels from forehead to chin


@pytest.fixture(scope="module", params=list(DetectorKind))
def either(request):
    folder = request.getfixturevalue("model_dir") if request.param is DetectorKind.YUNET else None
    return build_finder(ModelStore.open(None, folder), request.param, None)


def scene(size, *heights):
    """Faces of these heights in a row."""
    wall = Image.new("L", size, 70)
    for place, height in enumerate(heights):
        head = opened(orl(place + 1, 1))
        head = head.resize([round(side * height / ORL_FACE) for side in head.size], Image.Resampling.LANCZOS)
        wall.paste(head, (size[0] * (2 * place + 1) // (2 * len(heights)) - head.width // 2, size[1] // 3))
    return wall


def detected(client, image, **query):
    return client.post("/detect", files={"image": saved(image, "JPEG", quality=92)}, params=query).json()


@pytest.mark.parametrize(
    ("size", "height"),
    [((92, 112), 22), ((250, 250), 25), ((640, 480), 40), ((1920, 1080), 40), ((4000, 3000), 100), ((3000, 4000), 100)],
)
def test_the_reply_says_how_small_we_looked(office, size, height):
    assert detected(office, Image.new("L", size))["image"] == {"width": size[0], "height": size[1], "min_face": height}


@pytest.mark.parametrize(("size", "height"), [((1920, 1080), 42), ((4000, 3000), 105)])
def test_ten_faces_of_the_smallest_size_are_all_found(either, size, height):
    assert len(either.find(decode(saved(scene(size, *[height] * 10), "JPEG", quality=92)))) == 10


def test_a_request_sets_its_own_smallest_face(office):
    photo = scene((3000, 2400), 300, 120, 36)
    found = {asked: detected(office, photo, **({"min_face": asked} if asked else {})) for asked in (200, None, 30, 1)}
    assert [(len(r["faces"]), r["image"]["min_face"]) for r in found.values()] == [(1, 200), (2, 80), (3, 30), (3, 19)]
    assert faces(office, orl(2, 6), min_face=65_535) == []
    for wrong in (0, -4, "1.5", "small", 10**9):
        problem(office.post("/detect", files={"image": orl(2, 6)}, params={"min_face": wrong}), 422, "invalid_request")


def test_the_setting_is_a_share_of_the_shorter_side_and_a_request_outranks_it(tmp_path):
    with serving(tmp_path, min_face_size=0.1) as client:
        found = [detected(client, scene((1920, 1080), 130, 50), **query) for query in ({}, {"min_face": 45})]
    assert [(len(reply["faces"]), reply["image"]["min_face"]) for reply in found] == [(1, 108), (2, 45)]


def test_every_route_that_seeks_faces_takes_min_face(client):
    image = scene((3000, 2400), 46)
    photo, small = saved(image, "JPEG", quality=92), {"min_face": 40}
    (refusal,) = problem(send_enroll(client, "Ada", [("a.jpg", photo)]), 422, "enrollment_refused")["errors"]
    assert (refusal["code"], "80 pixels" in refusal["detail"]) == ("no_face", True)
    for route, query, parts in (
        ("/enroll", {}, {"images": photo, "name": (None, "Ada")}),
        ("/verify", {}, {"image": photo, "reference": photo}),
        ("/api/v1/detection/detect", {}, {"file": photo}),
        ("/api/v1/recognition/faces", {"subject": "Ada"}, {"file": photo}),
    ):
        assert [client.post(route, files=parts, params=query | more).is_success for more in ({}, small)] == [
            False,
            True,
        ]
    clip = {"video": encoded([np.asarray(image.convert("RGB"))] * 3)}
    indexes = [client.post("/videos/index", files=clip, params=query).json() for query in ({}, small)]
    assert [(len(index["tracks"]), index["min_face"]) for index in indexes] == [(0, 80), (1, 40)]


@pytest.mark.parametrize(("zoom", "status"), [(0.8, 200), (1.3, 422)])
def test_only_a_bystander_of_half_the_height_or_more_makes_several_faces(office, zoom, status):
    photo = group_photo(orl(3, 1), orl(2, 6), zooms=[zoom, 2])
    assert len(faces(office, photo)) == 2
    reply = office.post("/verify", files={"image": photo, "reference": orl(2, 1)})
    assert (reply.status_code, reply.json().get("match") or reply.json()["code"]) in [
        (200, True),
        (422, "several_faces"),
    ]
    assert reply.status_code == status


def test_a_doubtful_face_gives_way_only_to_a_sure_one_of_its_size(finder):
    photo = group_photo(orl(2, 1), orl(3, 1), orl(4, 1), zooms=[2, 1.3, 0.7])
    large, medium, small = finder.find(decode(photo))
    doubtful = replace(large, log_odds=3.5)
    assert subjects([large, replace(medium, log_odds=3.5), small]) == subjects([doubtful, large]) == [large]
    assert subjects([doubtful, medium, small]) == [doubtful, medium]
    assert subjects([doubtful, small]) == [doubtful]


def test_the_central_face_is_not_one_far_in_the_background(finder):
    picture = Picture(np.asarray(scene((1920, 1080), 300, 50, 140)))
    large, medium, small = finder.find(picture)
    assert [central(faces, picture) for faces in ([large, small], [medium, small], [small])] == [large, medium, small]


def test_a_strip_too_thin_for_a_face_is_not_scanned(either):
    assert replace(either, detector=None, cascade=None).find(Picture(np.zeros((1, 400_000), np.uint8))) == []


def test_a_size_that_is_asked_for_holds_any_way_up(either):
    assert len(either.find(Picture(np.asarray(scene((1920, 1080), 70).rotate(90, expand=True))), min_face=60)) == 1


@pytest.mark.parametrize("degrees", [30, 45, 60, 90, 135, 180, 225, 270, 315])
def test_a_face_any_way_up(either, degrees):
    photo = opened(group_photo(orl(2, 6))).rotate(-degrees, Image.Resampling.BICUBIC, fillcolor=70)
    (found,) = either.find(Picture(np.asarray(photo)))
    assert found.alignment
    assert abs((found.place.degrees - degrees + 180) % 360 - 180) < 12


def lying_beside():
    head = opened(orl(3, 1)).rotate(90, expand=True)
    (wall := scene((640, 480), 110)).paste(head, (60, 300))
    return wall


@pytest.mark.parametrize(
    ("name", "photo", "count"),
    [
        ("lying", lying_beside, 2),
        ("any way up", lambda: scene((640, 480), 110).rotate(180), 1),
        ("rotated photo", lambda: scene((1920, 1080), 220, 60).rotate(90, expand=True), 2),
    ],
)
def test_a_pass_finds_what_the_others_miss(finder, name, photo, count):
    picture = Picture(np.asarray(photo()))
    without = replace(finder, passes=[step for key, step in PASSES.items() if key != name])
    assert len(without.find(picture)) < len(finder.find(picture)) == count


@pytest.mark.parametrize(
    ("name", "photo"),
    [
        ("diagonal", lambda data: opened(group_photo(data)).rotate(128, Image.Resampling.BICUBIC, fillcolor=70)),
        ("filling", lambda data: opened(data).crop((0, 40, 92, 94))),
    ],
)
def test_a_last_resort_finds_some_that_the_others_miss(finder, name, photo):
    pictures = [Picture(np.asarray(photo(orl(person, number)))) for person in range(1, 41) for number in (1, 6)]
    without = replace(finder, passes=[step for key, step in PASSES.items() if key != name])
    fewer, found = (sum(bool(one.find(picture)) for picture in pictures) for one in (without, finder))
    assert fewer + 2 < found >= 55


@pytest.mark.parametrize("level", [0, 70, 255])
def test_a_face_that_is_expected_on_a_blank_wall_is_not_found(finder, level):
    assert finder.find(Picture(np.full((300, 400), level, np.uint8)), [Similarity(40, 200 + 150j)]) == []


def test_an_empty_frame_is_scanned_for_small_faces_once(either, monkeypatch):
    scans = []
    for kind, name, place in ((YuNet, "detect", 2), (Cascade, "proposals", 3)):
        real = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *call, real=real, place=place: scans.append(call[place]) or real(*call))
    assert either.find(Picture(np.asarray(opened(no_face()).resize((1920, 1080))))) == []
    assert scans == [40, 180]


def published(kind):
    """The detector's row under "Finding faces" in docs/accuracy.md."""
    lines = (Path(__file__).parents[2] / "docs" / "accuracy.md").read_text(encoding="utf-8").splitlines()
    (row,) = (line for line in lines if line.startswith(f"| `{kind}`"))
    return [float(cell) for cell in row.split("|")[2:-1]]


def test_the_published_figures_are_those_of_real_scenes(either, data_sets):
    truth, hits, false = json.loads((data_sets / "wider" / "boxes.json").read_text()), [], 0

    def same(found, true):
        common = found.intersection(true).area
        return common > 0.3 * (found.area + true.area - common)

    for name, labels in truth.items():
        boxes = [face.box for face in either.find(decode((data_sets / "wider" / name).read_bytes()))]
        hits += [(one[3], any(same(box, Box(*one[:4])) for box in boxes)) for one in labels if not one[4]]
        false += sum(not any(same(box, Box(*one[:4])) for one in labels) for box in boxes)
    small, large = (np.mean([hit for height, hit in hits if a <= height < b]) for a, b in ((40, 64), (64, np.inf)))
    assert [100 * small, 100 * large] == pytest.approx(published(either.kind)[:2], abs=2)
    assert 100 * false / len(truth) <= published(either.kind)[2] + 2, "processors round differently"
    objects = [row for row in read_manifest(data_sets / "caltech" / "manifest.csv") if row.role == "probe"]
    assert 100 * np.mean([len(either.find(row.load())) for row in objects]) <= published(either.kind)[3] + 0.5
