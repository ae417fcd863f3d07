"""What differs between the two ways: settings, keys, failures of a server, and what is imported."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchmarks.cluster import free_port
from markovface import ForbiddenError, MarkovFace, SetupError, TooLargeError, UnavailableError, UnknownKeyError
from tests.databases import sql, storage
from tests.faces import orl
from tests.library.conftest import DOOR_KEY, KEY
from tests.library.test_both_ways import failure

HEAVY = {"numpy", "cv2", "numba", "PIL", "sqlalchemy", "fastapi", "markovface.vision"}
PROGRAM = """
import os

from markovface import MarkovFace

with MarkovFace(url=os.environ["MARKOVFACE_URL"], key=os.environ["MARKOVFACE_KEY"]) as faces:
    faces.detect("visitor.pgm", landmarks=[(27, 52), (62, 52)])
    print(faces.recognize("visitor.pgm").faces[0].match.name, len(faces.persons()))
"""


@pytest.mark.parametrize("arguments", [["-c", PROGRAM], ["-m", "markovface", "recognize", "visitor.pgm"]], ids=range(2))
def test_a_client_of_a_server_loads_no_vision_code(url, remote, tmp_path, arguments):
    (tmp_path / "visitor.pgm").write_bytes(orl(1, 1))
    env = os.environ | {"MARKOVFACE_URL": url, "MARKOVFACE_KEY": KEY}
    line = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "Ada" in done.stdout
    assert "markovface.library.remote" in imported
    assert imported & HEAVY == set()


def test_keys(url, remote):
    for key in (None, "wrong", "schlüssel"):
        with MarkovFace(url=url, key=key) as faces:
            failure(UnknownKeyError, "unauthorized", faces.persons)
    with MarkovFace(url=f"{url}/", key=f"{DOOR_KEY}\n") as faces:
        assert faces.recognize(orl(1, 7)).faces[0].match.name == "Ada"
        failure(ForbiddenError, "forbidden", faces.enroll, "Cy", orl(5, 1))
    assert "secret" not in str(failure(SetupError, "bad_setting", MarkovFace, url=url, key="secret\nkey"))


def test_no_server():
    with MarkovFace(url=f"http://127.0.0.1:{free_port()}") as faces:
        failure(UnavailableError, "no_server", faces.persons)


@pytest.mark.parametrize(
    ("status", "kind", "code"),
    [
        (200, SetupError, "wrong_server"),
        (404, SetupError, "wrong_server"),
        (413, TooLargeError, "request_too_large"),
        (502, UnavailableError, "no_server"),
    ],
)
def test_an_answer_from_a_proxy_or_another_site(status, kind, code):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Page) as site, MarkovFace(url=f"http://127.0.0.1:{site.server_port}") as faces:
        threading.Thread(target=site.handle_request, daemon=True).start()
        failure(kind, code, faces.persons)


def test_a_wrong_setting_is_named(url, tmp_path):
    assert "data_dir" in str(failure(SetupError, "bad_setting", MarkovFace, url=url, data_dir=tmp_path))
    assert "featurs" in str(failure(SetupError, "bad_setting", MarkovFace, data_dir=tmp_path, featurs="pca"))
    assert "features" in str(failure(SetupError, "bad_setting", MarkovFace, data_dir=tmp_path, features="best"))


def test_a_closed_one_says_so(url, tmp_path):
    for faces in (MarkovFace(url=url, key=KEY), MarkovFace(**storage(tmp_path))):
        faces.close()
        faces.close()
        failure(SetupError, "closed", faces.persons)


@pytest.mark.sqlite
def test_a_named_folder_outranks_the_environment_s_database(tmp_path, monkeypatch):
    monkeypatch.setenv("MARKOVFACE_DATABASE_URL", "not a database")
    with MarkovFace(data_dir=tmp_path) as faces:
        faces.enroll("Ada", orl(1, 1))
    assert sql(tmp_path, "SELECT name FROM details") == [("Ada",)]


def test_a_user_s_program_sees_real_types(tmp_path):
    """Under --strict an ignore that is not needed is an error too."""
    (tmp_path / "program.py").write_text("""
from pathlib import Path
from typing import assert_type

import numpy as np
from PIL import Image

from markovface import MarkovFace, RefusedError
from markovface.research.toolkit import GPASM, P2DHMM, Chain, solve_chain

pixels = np.zeros((9, 9, 3), np.uint8)
with MarkovFace(url="http://localhost:8000", key="key") as faces, open("a.jpg", "rb") as file:
    try:
        reply = faces.enroll("Ada", ["a.jpg", Path("b.jpg"), file, Image.open("c.jpg"), pixels], select="largest")
        assert_type(reply.person.id, str)
    except RefusedError as error:
        assert_type(error.reasons[0].code, str)
    for face in faces.recognize(pixels, mode="paper", landmarks=[(1, 2), None]).faces:
        assert_type(face.pose.yaw, float)
        print(face.match.name)  # type: ignore[union-attr]
        faces.detect(b"", box=face.box, landmarks={"left_eye": (1, 2)})
    faces.detect(pixels, box=np.ones(4), landmarks=GPASM.shipped().fit(pixels))
    assert_type(faces.index_video("a.mp4").tracks[0].start, float)
    faces.recognize(3)  # type: ignore[arg-type]
    faces.recognize("a.jpg", mode="best")  # type: ignore[arg-type]
    faces.recognise("a.jpg")  # type: ignore[attr-defined]
assert_type(solve_chain([1], [[1]]), Chain)
assert_type(P2DHMM.train(pixels).score(pixels), float)
""")
    line = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "program.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
