"""YuNet and SFace. These tests need FACE_MODELS, a folder with their files."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.special import expit

from benchmarks.cluster import free_port
from markovface.core.domain import DetectorKind, FeatureKind
from markovface.core.errors import SetupError
from markovface.research.datasets import read_manifest
from markovface.vision.features.sface import SFaceNetwork, views
from markovface.vision.imaging.decode import decode
from markovface.vision.models import ModelStore
from markovface.vision.neural.files import SFACE, YUNET
from tests.conftest import ENROLLED, serving
from tests.faces import enroll, face, faces, group_photo, named, no_face, opened, orl, saved, send_enroll
from tests.hub import hub_at, stand_in
from tests.server import run


@pytest.fixture(scope="module")
def neural(tmp_path_factory, model_dir):
    with serving(tmp_path_factory.mktemp("neural"), features="sface", model_dir=model_dir) as client:
        for person in ENROLLED:
            enroll(client, person, [1, 2, 3])
        yield client


@pytest.fixture
def hub(model_dir):
    with stand_in(model_dir) as running:
        yield running


def with_hub(folder, port, *arguments, **settings):
    return run(*arguments, data_dir=folder, env=hub_at(port, folder), **settings)


def test_the_files_are_downloaded_once(hub, tmp_path):
    first, second = (with_hub(tmp_path, hub.server_port, "rebuild", "--features", "sface") for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert sorted(hub.served) == sorted(hub.files)
    assert f"Downloading {SFACE.name}" in first.stderr
    assert "Downloading" not in second.stderr


def test_a_download_with_another_hash_is_refused(hub, tmp_path):
    hub.files = {path: data + b"\0" for path, data in hub.files.items()}
    done = with_hub(tmp_path, hub.server_port, "serve", features="sface")
    assert (done.returncode, "SHA-256" in done.stderr) == (1, True)
    assert all(words in done.stderr for words in ("now has another version", "MARKOVFACE_MODEL_DIR"))


def test_without_a_network_the_start_stops_and_names_both_ways_out(tmp_path):
    done = with_hub(tmp_path, free_port(), "serve", features="sface")
    assert done.returncode == 1
    assert all(way in done.stderr.splitlines()[-1] for way in ("huggingface.co", "MARKOVFACE_MODEL_DIR"))
    with serving(tmp_path) as client:
        assert client.get("/readyz").status_code == 200, "the failed start has bound the database to nothing"


def test_a_folder_must_hold_the_right_file(tmp_path):
    with pytest.raises(SetupError, match=f"Cannot read .*{YUNET.name}"):
        YUNET.read(tmp_path)
    (tmp_path / YUNET.name).write_bytes(b"version 1, a pointer to a large file")
    with pytest.raises(SetupError, match="SHA-256"):
        YUNET.read(tmp_path)


def by_opencv(file, image, *outputs):
    network = cv2.dnn.readNetFromONNX(np.frombuffer(file, np.uint8))
    network.setInput(cv2.dnn.blobFromImage(image), "" if outputs else "data")
    return network.forward(outputs) if outputs else network.forward()[0]


def cosine(a, b):
    return a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.fixture(scope="module")
def marks(finder):
    return [finder.find(decode(orl(person, 1)))[0].marks for person in range(1, 9)]


def test_our_graph_of_yunet_computes_what_its_file_does(model_dir):
    image = np.asarray(opened(group_photo(orl(2, 1))).convert("RGB").resize((160, 192)))
    outputs = ModelStore.open(None, model_dir).detector(DetectorKind.YUNET).fine(image[..., ::-1])
    for stride, ours in zip((8, 16, 32), outputs, strict=True):
        theirs = by_opencv(
            YUNET.read(model_dir), image, *(f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps"))
        )
        ours[..., :2] = expit(ours[..., :2])
        assert np.abs(ours.reshape(-1, 16) - np.concatenate(theirs, axis=-1)[0]).mean() < 0.02  # bfloat16 too


def test_sface_in_floats_and_in_integers_gives_the_vectors_of_its_file(model_dir, marks):
    """Arm computes in floats and x86 in integers, and their replicas share one database."""
    file = SFACE.read(model_dir)
    floats, shipped = SFaceNetwork.load(file, 1), ModelStore.open(None, model_dir).embedder(FeatureKind.SFACE).network
    for one in marks:
        wanted = by_opencv(file, views(one.frame, one.shape)[0])
        assert cosine(floats(one.frame, one.shape), wanted) > 0.999
        assert cosine(shipped(one.frame, one.shape), wanted) > 0.99


def test_processors_with_other_instructions_give_the_same_vectors(model_dir, marks, tmp_path):
    crop = views(marks[0].frame, marks[0].shape)[0]
    np.save(tmp_path / "crop.npy", crop)
    program = (
        "import sys, pathlib, numpy; from markovface.vision import models; "
        "embedder = models.ModelStore.open(None, pathlib.Path(sys.argv[1])).embedder(models.FeatureKind.SFACE); "
        "print(*embedder.network.network(numpy.load(sys.argv[2]))[0].ravel())"
    )
    call = partial(run, model_dir, tmp_path / "crop.npy", data_dir=tmp_path, command=[sys.executable, "-c", program])
    own, oldest = (np.array(call(env=env).stdout.split(), float) for env in ({}, {"ONEDNN_MAX_CPU_ISA": "SSE41"}))
    assert cosine(own, oldest) > 0.99


def test_a_forked_process_is_told_what_to_do_instead_of_hanging(model_dir, tmp_path):
    program = (
        "import os, signal, markovface; faces = markovface.MarkovFace()\n"
        "if os.fork(): os.wait()\n"
        "else:\n signal.alarm(60)\n"
        " try: faces.detect(b'P5 99 99 255 ' + bytes(99 * 99))\n"
        " except markovface.SetupError as error: print(error, flush=True)\n"
        " os._exit(0)"
    )
    assert "`spawn`" in run(data_dir=tmp_path, model_dir=model_dir, command=[sys.executable, "-c", program]).stdout


def test_threads_share_one_network_and_get_the_same_vectors(model_dir, marks):
    network = ModelStore.open(None, model_dir, threads=2).embedder(FeatureKind.SFACE).network
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda one: network(one.frame, one.shape), marks))
    assert np.array_equal(together, [network(one.frame, one.shape) for one in marks])


@pytest.mark.parametrize("mode", ["mixture", "bottom_up"])
def test_enrolled_persons_are_named_and_strangers_are_not(neural, mode):
    assert [named(neural, orl(p, 7), mode=mode) for p in ENROLLED] == [f"s{p}" for p in ENROLLED]
    assert {named(neural, orl(p, 1), mode=mode) for p in range(20, 40)} == {None}


@pytest.mark.parametrize(
    ("person", "query", "passes"), [(2, {}, 1), (20, {}, 1), (2, {"shortlist": 3}, 4), (2, {"mode": "paper"}, 11)]
)
def test_a_pass_is_only_spent_on_those_who_could_win(neural, monkeypatch, person, query, passes):
    shapes, embed = [], SFaceNetwork.__call__
    monkeypatch.setattr(
        SFaceNetwork, "__call__", lambda self, frame, shape: shapes.append(shape) or embed(self, frame, shape)
    )
    found = face(neural, orl(person, 7), explain=True, **query)
    assert len(shapes) == len({shape.tobytes() for shape in shapes}) == passes
    assert found["landmarks"] != face(neural, orl(person, 7), "/detect")["landmarks"], "they are the D-ASM's"


@pytest.mark.parametrize("degrees", [0, 40, 90, 180])
def test_yunet_any_way_up(neural, degrees):
    photo = opened(group_photo(orl(2, 6))).rotate(degrees, Image.Resampling.BICUBIC, fillcolor=70)
    assert named(neural, saved(photo)) == "s2"


def test_yunet_on_a_close_up_and_on_nothing(neural):
    assert named(neural, saved(opened(orl(2, 6)).resize((2760, 3360)), "JPEG")) == "s2"
    for size in ((1, 1), (3000, 2), (19, 400), (256, 256)):
        assert faces(neural, saved(opened(no_face()).resize(size))) == []


def test_a_face_too_far_turned_to_align_is_still_recognised(data_sets, model_dir, tmp_path):
    rows = [row for row in read_manifest(data_sets / "pointing04" / "manifest.csv") if row.role == "probe"]
    with serving(tmp_path, features="sface", model_dir=model_dir) as client:
        for row in [row for row in rows if row.yaw == 0][::2]:
            send_enroll(client, row.person, [(row.path.name, row.path.read_bytes())])
        found = [(r.person, f) for r in rows if abs(r.yaw) == 60 for f in faces(client, r.path.read_bytes())]
    turned = [(person, f) for person, f in found if f["landmarks"] is None]
    assert len(turned) > 20
    assert np.mean([f["candidates"][0]["name"] == person for person, f in turned]) > 0.9
    assert all(f["match"] is None or f["match"]["name"] == person for person, f in turned)


@pytest.mark.parametrize(
    ("settings", "file"),
    [({"features": "descriptor", "detector": "yunet"}, YUNET), ({"features": "sface", "detector": "haar"}, SFACE)],
)
def test_each_network_is_usable_alone(model_dir, tmp_path, settings, file):
    (tmp_path / file.name).symlink_to((model_dir / file.name).resolve())
    with serving(tmp_path, model_dir=tmp_path, **settings) as client:
        enroll(client, 2)
        assert [named(client, orl(person, 6)) for person in (2, 3)] == ["s2", None]


def test_a_running_service_follows_a_rebuild_to_sface_and_back(model_dir, tmp_path):
    with serving(tmp_path, features="descriptor", model_dir=model_dir) as client:
        for person in (2, 3):
            enroll(client, person)
        before = face(client, orl(2, 6))
        assert run("rebuild", "--features", "sface", data_dir=tmp_path, model_dir=model_dir).returncode == 0
        assert [named(client, orl(person, 6)) for person in (2, 3, 4)] == ["s2", "s3", None]
        assert face(client, orl(2, 6))["candidates"] != before["candidates"]
        assert run("rebuild", "--features", "descriptor", data_dir=tmp_path).returncode == 0
        assert face(client, orl(2, 6)) == before
