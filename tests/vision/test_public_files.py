"""Landmark files and images that other programs wrote. These tests need FACE_DATA_SETS."""

import numpy as np
import pytest

from markovface.research.datasets import read_manifest
from tests.faces import face, named, send_enroll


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


@pytest.mark.parametrize(
    "name", ["hopper.jpg", "hopper.bmp", "hopper.webp", "hopper.gif", "hopper.tif", "hopper_gray.jpg"]
)
def test_files_from_other_programs(data_sets, office, name):
    reference = (data_sets / "formats" / "hopper.png").read_bytes()
    reply = office.post("/verify", files={"image": (data_sets / "formats" / name).read_bytes(), "reference": reference})
    assert reply.json()["match"]
