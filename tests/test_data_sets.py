"""Tests that need the public face sets. They are skipped without FACE_DATA_SETS."""

import csv
import json
import shutil

import numpy as np
import pytest

from markovface.research.datasets import read_manifest
from markovface.vision.geometry.box import Box
from tests.conftest import serving
from tests.faces import enroll, face, faces, named, orl, send_enroll
from tests.server import run


def subset(source, target, keep):
    """A data set with some of the rows. Rows of other roles point at nothing, so reading one would fail."""
    target.mkdir()
    with (source / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    kept = [row | {"path": source.resolve() / row["path"]} for row in keep(rows)]
    with (target / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows([*kept, {"path": "absent.jpg", "person": "x", "role": "held out", "yaw": 0, "box": "0,0,9,9"}])
    if (source / "landmarks.csv").exists():
        shutil.copy(source / "landmarks.csv", target)
    return target


def first_persons(rows, count, *roles):
    rows = [row for row in rows if row["role"] in roles]
    persons = sorted({row["person"] for row in rows})[:count]
    return [row for row in rows if row["person"] in persons]


def test_the_papers_table_1_and_the_stranger_bound_on_muct(data_sets, tmp_path):
    muct = subset(data_sets / "muct", tmp_path / "muct", lambda rows: first_persons(rows, 16, "gallery", "probe"))
    done = run("evaluate", muct / "manifest.csv", "--output", tmp_path, data_dir=tmp_path)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "results.json").read_text())

    table = results["alignment"]
    assert table["D-ASM-S"]["AllErr"] < table["GP-ASM-A"]["AllErr"] < min(3.6, table["D-ASM-O"]["AllErr"])
    assert table["D-ASM-S"]["RecErr"] < table["D-ASM-O"]["RecErr"]
    assert results["features"]["descriptor"]["rank_curves"]["mixture"][0] >= 98
    pca = results["features"]["pca"]["rank_curves"]
    assert pca["mixture"][0] > pca["GP-ASM"][0] + 5
    for features in results["features"].values():
        assert all(row["fpir"]["low"] < 1 for row in features["open_set"])


def test_imm_asf_files_are_completed_and_agree_with_gp_asm(data_sets, client):
    rows = read_manifest(data_sets / "imm" / "manifest.csv")
    for row in rows:
        labels = row.path.with_suffix(".asf")
        photo, file = (row.path.name, row.path.read_bytes()), (labels.name, labels.read_bytes())
        if row.role == "gallery":
            assert (
                send_enroll(client, row.person, [photo], [file]).json()["samples"][0]["landmark_source"] == "completed"
            )
        else:
            pinned, free = (np.array(face(client, photo[1], "/detect", landmarks=x)["landmarks"]) for x in (file, None))
            assert np.linalg.norm(pinned - free, axis=1).mean() < 0.08 * np.linalg.norm(free[31] - free[36])
    probes = [row for row in rows if row.role == "probe"]
    assert [named(client, row.path.read_bytes()) for row in probes] == [row.person for row in probes]


def test_at_most_one_in_200_of_a_persons_own_photos_needs_force(data_sets, client):
    rows = [row for row in read_manifest(data_sets / "lfw" / "manifest.csv") if row.role in ("gallery", "probe")]
    added, refused = 0, []
    for row in rows:
        reply = send_enroll(client, row.person, [("a.jpg", row.path.read_bytes())], select="central")
        added += reply.status_code == 201 and reply.json()["person"]["samples"] > 1
        if "different_person" in reply.text:
            refused.append([Box(**found["box"]) for found in faces(client, row.path.read_bytes(), "/detect")])
    # LFW's named person is in the middle. Where only a bystander was found, the refusal is right.
    own = [boxes for boxes in refused if any(box.overlap(Box(124, 124, 2, 2)) for box in boxes)]
    assert added > 650
    assert len(own) <= added / 200


def test_train_builds_models_that_serve_from_train_rows_alone(data_sets, model_dir, tmp_path):
    muct = subset(data_sets / "muct", tmp_path / "muct", lambda rows: first_persons(rows, 24, "train")[::2])
    poses = subset(data_sets / "pointing04", tmp_path / "poses", lambda rows: first_persons(rows, 3, "train")[::5])
    models = tmp_path / "models"

    def train(*options):
        done = run(
            "train", muct, poses, "--output", models, "--sface", *options, data_dir=tmp_path, model_dir=model_dir
        )
        assert done.returncode == 0, done.stderr
        return json.loads((models / "manifest.json").read_text())

    manifest = train()
    for name in ("general", "detector", "lda_calibration"):
        (models / f"{name}.npz").unlink()
    assert train("--resume") == manifest, "the same seed gives the same files"

    with serving(tmp_path, trained_models=models) as client:
        for person in (5, 6, 10):
            enroll(client, person, force="true")
        firsts = [found["candidates"][0]["name"] for p in (5, 6, 10) for found in faces(client, orl(p, 7))]
        assert firsts == ["s5", "s6", "s10"]


@pytest.mark.parametrize(
    "name", ["hopper.jpg", "hopper.bmp", "hopper.webp", "hopper.gif", "hopper.tif", "hopper_gray.jpg"]
)
def test_files_from_other_programs(data_sets, office, name):
    reference = (data_sets / "formats" / "hopper.png").read_bytes()
    reply = office.post("/verify", files={"image": (data_sets / "formats" / name).read_bytes(), "reference": reference})
    assert reply.json()["match"]
