"""Detection and pose from profile to profile, in photos and videos. Most of these tests need FACE_DATA_SETS."""

import json

import numpy as np
import pytest
from PIL import Image

from markovface.core.domain import PoseKind, quietly
from markovface.research.datasets import indices_by, read_manifest
from markovface.research.evaluation.pose import evaluate_pose
from markovface.research.training.segmenter import outline_blocks
from markovface.vision.detection import pyramid
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import cell_map, mirrored_cells
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose.estimator import orientation_of
from tests.faces import face, faces, group_photo, orl, saved, send_enroll
from tests.server import run
from tests.videos import encoded, tracks


@pytest.fixture(scope="module")
def posed(data_sets):
    return [row for row in read_manifest(data_sets / "pointing04" / "manifest.csv") if row.role == "probe"]


def test_the_dense_scan_equals_the_perceptron_on_each_window(store):
    sieve, layout, picture = store.cascade().sieve, store.cascade().pyramid, decode(group_photo(orl(2, 1)))
    cells = cell_map(picture.view(Similarity(0.16), 64, 72))
    windows = np.lib.stride_tricks.sliding_window_view(cells, (layout.window, layout.window, 8))
    windows, (hidden, last) = windows.reshape(*windows.shape[:2], -1), sieve.layers
    spots, passed = pyramid._sieve(
        cells, layout.window, np.r_[hidden.weights, hidden.weights], hidden.bias, last.weights.ravel(), last.bias[0]
    )
    wanted = sieve(windows)[..., 0] > 0
    assert 0 < wanted.sum() < wanted.size
    assert np.c_[spots.imag, spots.real].tolist() == np.argwhere(wanted).tolist()
    assert np.array_equal(passed, windows[wanted])

    level = layout.sieved(sieve, picture, picture.bounds, 120, 150)
    cut_out = layout.cells_at(picture, Similarity(level.factors[0], level.shifts[0]))
    assert np.abs(cut_out - level.cells[0]).mean() < 0.02, "training cuts out what the scan sees"


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_turned_weights_find_in_a_turned_picture_what_the_plain_ones_find_upright(store, turn):
    detector, grey = store.cascade(), decode(orl(2, 1)).grey
    upright, turned = (
        detector.pyramid.sieved(detector.sieve, picture, picture.bounds, 80, 110, [quarters])
        for quarters in (0, turn)
        for picture in [Picture(np.rot90(grey, -quarters).copy())]
    )
    assert np.allclose(turned.factors / upright.factors[0], 1j**turn)
    assert np.abs(upright.cells[:, None] - turned.cells).mean(axis=2).min() < 0.05, "the grids differ a little"


def test_mirrored_cells_are_those_of_the_mirror_image():
    grey = decode(orl(2, 1)).grey
    assert np.abs(mirrored_cells(cell_map(grey)) - cell_map(grey[:, ::-1].copy())).max() < 1e-4


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
def test_a_brick_wall_holds_no_face(office, degrees):
    y, x = np.mgrid[:700, :700]
    wall = Image.fromarray(np.where((y % 22 < 4) | ((x + y // 22 % 2 * 30) % 60 < 4), 170, 95).astype(np.uint8))
    assert faces(office, saved(wall.rotate(degrees, Image.Resampling.BICUBIC).crop((110, 110, 590, 590)))) == []


def test_evaluate_reports_each_pose_model(data_sets, tmp_path):
    done = run("evaluate", data_sets / "pointing04", "--output", tmp_path, data_dir=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = {(row["model"], row["boxes"]): row for row in json.loads((tmp_path / "results.json").read_text())["pose"]}
    ours = rows["rich", "detector"]
    assert (ours["found"] >= 95, ours["within_one"] >= 93) == (True, True), ours
    assert (ours["yaw_error"] <= 6, ours["pitch_error"] <= 9) == (True, True), ours
    assert rows["paper", "detector"]["pitch_error"] is None
    assert (
        ours["yaw_error"] < rows["rich, HMMs alone", "detector"]["yaw_error"] < rows["paper", "detector"]["yaw_error"]
    )
    assert 'src="pose.png"' in (tmp_path / "report.html").read_text()
    assert (tmp_path / "pose.png").stat().st_size


def test_yaw_and_pitch_in_everyday_photos(data_sets, finder, store):
    rows = [row for row in read_manifest(data_sets / "genki" / "manifest.csv") if row.role == "probe"]
    ours = evaluate_pose(rows, finder, store, quietly)[0]
    assert (ours.found >= 99, ours.yaw_error <= 4.2, ours.pitch_error <= 4.2) == (True, True, True), ours


def test_everyday_profiles_are_found_and_seen_as_such(data_sets, finder, store):
    rows = [row for row in read_manifest(data_sets / "cfp" / "manifest.csv") if row.role == "probe" and row.is_profile]
    found = [(picture, finder.find(picture)) for picture in (row.load() for row in rows)]
    yaws = [store.pose().estimate(picture, faces[0].place).yaw for picture, faces in found if faces]
    assert len(yaws) >= 0.94 * len(rows)
    assert np.mean(np.abs(yaws) > 50) > 0.93


@pytest.mark.parametrize("kind", list(PoseKind))
def test_every_pose_model_tells_a_pitch_that_a_turned_photo_does_not_change(store, finder, posed, kind):
    def pitch(row, turns):
        upright = row.load()
        place = finder.find(upright)[0].place.then(Similarity(-1j, (upright.width - 1) * 1j) if turns else Similarity())
        return store.pose(kind).estimate(Picture(np.rot90(upright.pixels, turns).copy()), place).pitch

    rows = [row for row in posed if abs(row.yaw) in (0, 45, 75) and abs(row.pitch) == 30][::3]
    for turns in (0, 1):
        assert np.mean([abs(pitch(row, turns) - row.pitch) for row in rows]) < 9


def test_a_track_has_the_pitch_of_a_nod(client, posed):
    nod = sorted((r for r in posed if r.yaw == 0 and r.person == posed[0].person), key=lambda row: row.pitch)[::2]
    frames = [one for track in tracks(client, encoded([row.load().pixels for row in nod])) for one in track["frames"]]
    assert [frame["pitch"] for frame in frames] == pytest.approx([row.pitch for row in nod], abs=12)


def test_a_profile_beside_a_frontal_face(office, posed):
    frontal, profiles = next(r for r in posed if r.yaw == 0), [r for r in posed if abs(r.yaw) == 90][::4]
    right = 0
    for row in profiles:
        found = faces(office, saved(Image.fromarray(np.hstack([frontal.load().pixels, row.load().pixels]))), "/detect")
        steps = [f["pose"]["orientation"] * np.sign(row.yaw) for f in sorted(found, key=lambda f: f["box"]["x"])]
        right += (
            len(steps) == 2 and abs(steps[0]) <= 1 and steps[1] >= 3 and sum(not f["landmarks"] for f in found) == 1
        )
    assert right >= 0.85 * len(profiles)


@pytest.mark.parametrize("margin", [0, 0.3])
def test_small_grey_crops_with_the_whole_image_as_their_box(office, posed, margin):
    near = []
    for row in posed[::4]:
        box = row.box.grown(margin * row.box.width)
        crop = Image.fromarray(row.load().grey).crop((box.x, box.y, box.x + box.width, box.y + box.height))
        found = face(office, saved(crop.resize((40, 48))), "/detect", data={"box": "0,0,40,48"})
        near.append(abs(found["pose"]["orientation"] - orientation_of(row.yaw)) <= 1)
    assert np.mean(near) >= 0.85


def test_studio_portraits_are_frontal_and_their_background_is_told_from_the_face(data_sets, store, finder):
    rows = [
        r for r in read_manifest(data_sets / "muct" / "manifest.csv") if r.role != "train" and r.path.stem[5] == "a"
    ]
    (segmenter,) = store.pose(PoseKind.MASKED).segmenters
    frontal, overlaps = [], []
    for picture in (row.load() for row in rows):
        found = finder.find(picture)[0]
        frontal.append(store.pose().estimate(picture, found.place).orientation == 0)
        if len(overlaps) < 20:
            seen, true = (
                segmenter.face_share(picture, found.place) > 0.5,
                outline_blocks(found.marks.points, found.place),
            )
            overlaps.append((seen & true).sum() / (seen | true).sum())
    assert np.mean(frontal) >= 0.9
    assert np.mean(overlaps) > 0.75


def test_a_sweep_is_one_named_track_and_closer_than_frame_by_frame(client, posed):
    sweeps = [sorted(posed[i : i + 13], key=lambda row: row.yaw) for i in range(0, len(posed), 13)]
    by_person = indices_by(sweep[0].person for sweep in sweeps)
    for person, indices in by_person.items():
        photos = [
            (row.path.name, row.path.read_bytes()) for i in indices[1:4] for row in sweeps[i] if abs(row.yaw) <= 15
        ]
        send_enroll(client, person, photos).raise_for_status()
    smooth, single, unknown = [], [], 0
    for sweep in (sweeps[i] for indices in by_person.values() for i in indices[6:9]):
        (track,) = tracks(client, encoded([row.load().pixels for row in sweep]))
        assert track["match"] is None or track["match"]["name"] == sweep[0].person
        unknown += track["match"] is None
        assert len(track["frames"]) >= 12
        for frame in track["frames"]:
            row = sweep[round(5 * frame["time"])]
            smooth.append(abs(frame["yaw"] - row.yaw))
            single += [abs(f["pose"]["yaw"] - row.yaw) for f in faces(client, row.path.read_bytes(), "/detect")]
    assert unknown <= 1, "of nine"
    assert np.mean(smooth) < min(10, np.mean(single))


@pytest.mark.parametrize(
    ("clip", "count"),
    [("no.mkv", 1), ("head-pose-face-detection-female.gif", 1), ("head-pose-face-detection-female-and-male.gif", 2)],
)
def test_real_clips_have_one_track_for_each_person(data_sets, office, clip, count):
    reply = office.post("/videos/index", files={"video": (data_sets / "video" / clip).read_bytes()}).json()
    assert [track["match"] for track in reply["tracks"]] == [None] * count
    assert all(track["end"] - track["start"] > 0.85 * reply["duration"] for track in reply["tracks"])
