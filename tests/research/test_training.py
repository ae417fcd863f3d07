"""`markovface train`, on small parts of the public sets. These tests need FACE_DATA_SETS."""

import json

from tests.conftest import serving
from tests.faces import enroll, face, orl
from tests.research.subsets import first_persons, subset
from tests.server import run


def test_train_builds_models_that_serve_from_train_rows_alone(data_sets, model_dir, tmp_path):
    def some(name, persons, step=1):
        return subset(data_sets / name, tmp_path / name, lambda rows: first_persons(rows, persons, "train")[::step])

    sets = some("muct", 24, 3), some("pointing04", 3, 5), some("cfp", 4, 2), some("genki", 12)
    others = "--calibrate-on", some("fgnet", 6, 2), "--objects", some("caltech", 2, 2)
    models = tmp_path / "models"

    def train(*options):
        arguments = "train", *sets, *others, "--output", models, "--sface", *options
        done = run(*arguments, data_dir=tmp_path, model_dir=model_dir)
        assert done.returncode == 0, done.stderr
        return json.loads((models / "manifest.json").read_text())

    whole = train()
    again = ["general.npz", "detector.npz", "lda_calibration.npz"]
    for name in again:
        (models / name).unlink()
    resumed = train("--resume")
    assert resumed["sha256"] == whole["sha256"], "the same seed gives the same files"
    first, second = resumed["runs"]
    assert (second["files"], second["command"]) == (again, f"{first['command']} --resume")
    assert sorted(first["files"] + again) == sorted(whole["sha256"])

    for features in ("descriptor", "sface"):
        with serving(tmp_path / features, trained_models=models, features=features, model_dir=model_dir) as client:
            for person in (5, 6, 10):
                enroll(client, person, force="true")
            # So few persons train features that rank, but a decision that seldom dares a name.
            for person in (5, 6, 10):
                assert face(client, orl(person, 7), mode="bottom_up")["candidates"][0]["name"] == f"s{person}"
                match = face(client, orl(person, 7))["match"]
                assert match is None or match["name"] == f"s{person}"


def test_landmarks_alone_train_a_gp_asm_beside_the_shipped_detector_and_pose(data_sets, store, tmp_path):
    muct = subset(data_sets / "muct", tmp_path / "muct", lambda rows: first_persons(rows, 24, "train")[::3])
    done = run("train", muct, "--output", tmp_path / "models", data_dir=tmp_path)
    assert done.returncode == 0, done.stderr
    hashes = json.loads((tmp_path / "models" / "manifest.json").read_text())["sha256"]
    kept = {name.removesuffix(".npz") for name, digest in hashes.items() if digest == store.manifest.sha256[name]}
    assert kept == {"detector", "segmenter", "pose_rich", "pose_paper", "pose_masked"}
    with serving(tmp_path / "data", trained_models=tmp_path / "models") as client:
        for person in (5, 6):
            enroll(client, person, force="true")
        assert face(client, orl(6, 7), mode="bottom_up")["candidates"][0]["name"] == "s6"
