"""Faults that users of other face services have reported in public, one test for each.

Those of erasure are in storage/test_erasure.py.
"""

import gc
import platform
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

from markovface.pipeline.index import Entry, MemoryIndex
from markovface.vision.matching.records import PersonFeatures
from tests.conftest import ENROLLED, serving
from tests.faces import (
    detected_points,
    enroll,
    face,
    faces,
    group_photo,
    named,
    opened,
    orl,
    problem,
    saved,
    send_enroll,
    stored_as,
)  # fmt: skip
from tests.server import after, run


def test_strangers_are_not_named_let_alone_at_99_percent(office):
    strangers = [face(office, orl(person, 3)) for person in range(18, 41)]
    assert [found["match"] for found in strangers] == [None] * 23
    assert max(found["candidates"][0]["confidence"] for found in strangers) < 0.9


@pytest.mark.storage
def test_once_a_write_returns_every_replica_sees_it(client, tmp_path):
    with serving(tmp_path) as other:
        assert named(other, orl(2, 6)) is None
        route = f"/persons/{enroll(client, 2)['person']['id']}"
        assert named(other, orl(2, 6)) == "s2"
        client.patch(route, json={"name": "Ada"})
        assert named(other, orl(2, 6)) == "Ada"
        client.delete(route)
        assert face(other, orl(2, 6))["candidates"] == []


def test_requests_of_mixed_sizes_leave_nothing_behind(office):
    """The benchmark measures the whole process, over thousands of requests."""
    photos = [saved(opened(orl(2, 6)).resize((92 + 9 * n, 112 + 11 * n)), "JPEG") for n in range(60)]

    def held_after(batch):
        for photo in batch:
            faces(office, photo)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first = held_after(photos[::3])
        assert held_after(photos) - first < 300_000, "one request works with several megabytes"
    finally:
        tracemalloc.stop()


def test_a_search_of_200_000_templates_is_exact_and_a_write_copies_none_of_them():
    rng = np.random.default_rng(0)
    templates = rng.standard_normal((100_000, 2, 64), np.float32).astype(np.float16)
    gallery = MemoryIndex(Entry(str(i), "", PersonFeatures(rows, None, None, 0, 2)) for i, rows in enumerate(templates))
    for probe in rng.standard_normal((5, 64), np.float32):
        exact = np.linalg.norm(templates - probe.astype(float), axis=2).min(axis=1)
        entries, distances, _ = gallery.nearest(probe, 10)
        assert [int(entry.id) for entry in entries] == np.argsort(exact)[:10].tolist()
        assert distances == pytest.approx(np.sort(exact)[:10])
    tracemalloc.start()
    after = gallery.updated(
        {int(entries[0].id): None, 100_000: Entry("new", "", PersonFeatures(probe[None] + 0.1, None, None, 0, 1))}
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < templates.nbytes / 20
    assert [e.id for e in after.nearest(probe, 2)[0]] == ["new", entries[1].id]
    assert gallery.nearest(probe, 1)[0] == entries[:1]


def test_it_runs_without_avx_and_without_a_network(tmp_path):
    """Every library is told to use plain x86-64, and any use of a socket ends the process. `.ci/run` checks Arm."""
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "OPENBLAS_CORETYPE": "Nehalem",
        "OPENCV_CPU_DISABLE": "AVX,AVX2,FMA3,FP16,AVX512-SKX",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    }
    offline = "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(9))"
    command = after(f"import os, sys; {offline}")
    done = run(
        "demo", data_dir=tmp_path / "untouched", command=command, env=plain if platform.machine() == "x86_64" else {}
    )
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"(s\d+)/\d+\.pgm\W+(yes|no)\W+(\w+)", done.stdout)
    assert {enrolled for _, enrolled, _ in rows} == {"yes", "no"}
    assert all(match == (person if enrolled == "yes" else "unknown") for person, enrolled, match in rows)
    assert not (tmp_path / "untouched").exists()


def test_a_passport_photo_is_frontal_and_a_mirror_image_flips_the_yaw(office):
    assert face(office, orl(1, 1), "/detect")["pose"]["orientation"] == 0
    photo = orl(1, 2)
    found, mirror = (face(office, data, "/detect") for data in (photo, saved(ImageOps.mirror(opened(photo)))))
    (left, _), (right, _), (nose, _) = (found["landmarks"][point] for point in (0, 14, 67))
    assert found["pose"]["yaw"] * np.sign(nose - (left + right) / 2) > 10
    assert mirror["pose"]["yaw"] == pytest.approx(-found["pose"]["yaw"], abs=4)


def test_the_top_n_holds_each_person_once(office):
    candidates = face(office, orl(2, 6), top_k=100)["candidates"]
    assert sorted(c["name"] for c in candidates) == sorted(f"s{person}" for person in ENROLLED)


@pytest.mark.parametrize(
    ("kind", "zoom"), [("JPEG", 2), ("JPEG", 15), *((k, 2) for k in ("TIFF", "PNG", "WEBP", "HEIF", "AVIF"))]
)
def test_all_eight_exif_orientations(office, kind, zoom):
    """At the larger size a JPEG is decoded reduced."""
    upright = opened(orl(2, 6)).resize((92 * zoom, 112 * zoom), Image.Resampling.BICUBIC)
    wanted = detected_points(office, saved(upright, "BMP"))
    for orientation in range(1, 9):
        found = face(office, stored_as(upright, orientation, kind))
        assert found["match"]["name"] == "s2"
        assert np.abs(found["landmarks"] - wanted).mean() < zoom, orientation


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_sideways_pixels_without_exif(office, degrees):
    assert named(office, saved(opened(orl(2, 6)).rotate(degrees, expand=True))) == "s2"


@pytest.mark.parametrize("zoom", [0.7, 1.2, 41])
def test_a_face_that_fills_the_frame_at_any_size(office, zoom):
    close = opened(orl(2, 6)).crop((6, 22, 86, 110))
    assert named(office, saved(ImageOps.scale(close, zoom), "JPEG", quality=90)) == "s2"


@pytest.mark.storage
def test_parallel_and_serial_answers_are_equal(office):
    photos = [orl(person, 9) for person in ENROLLED]
    with ThreadPoolExecutor(6) as pool:
        parallel = list(pool.map(lambda photo: faces(office, photo, mode="paper"), photos))
    assert parallel == [faces(office, photo, mode="paper") for photo in photos]


@pytest.mark.storage
def test_any_file_name_will_do_and_images_are_judged_by_their_bytes(client):
    reply = send_enroll(client, "Ada", [("写真 é.txt", orl(2, 1)), ("no ending", saved(opened(orl(2, 2))))])
    assert [sample["filename"] for sample in reply.json()["samples"]] == ["写真 é.txt", "no ending"]


@pytest.mark.parametrize(("data", "code"), [(b"", "empty_file"), (b"\xff\xd8\xff\xd9", "unreadable_image")])
def test_an_empty_jpeg_is_refused_with_its_cause(office, data, code):
    assert "a.jpg" in problem(office.post("/recognize", files={"image": ("a.jpg", data)}), 422, code)["detail"]


def test_one_identity_is_never_given_to_two_faces(office):
    found = faces(office, group_photo(orl(2, 6), orl(2, 7)))
    assert [f["candidates"][0]["name"] for f in found] == ["s2", "s2"]
    assert sum(f["match"] is not None for f in found) == 1


def test_a_group_photo_enrolls_no_face_silently(office):
    reply = send_enroll(office, "Ada", [("group.png", group_photo(orl(20, 1), orl(21, 1)))])
    assert problem(reply, 422, "enrollment_refused")["errors"][0]["code"] == "several_faces"
