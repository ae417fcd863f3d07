import subprocess
from pathlib import Path

import pytest

from markovface.cli.demo import orl_folder
from tests.conftest import needed, serving
from tests.faces import enroll, group_photo, no_face, orl
from tests.server import server

pytestmark = pytest.mark.storage
ROOT = "/api/v1/recognition"


def test_the_real_sdk_runs_every_route(tmp_path):
    python = needed("COMPREFACE_PYTHON", "a Python with compreface-sdk and urllib3<2")
    with server(tmp_path, api_keys="secret") as client:
        arguments = [
            Path(__file__).with_name("compreface_client.py"),
            str(client.base_url.port),
            "secret",
            orl_folder(),
        ]
        done = subprocess.run([python, *arguments], env={}, capture_output=True, text=True, timeout=300)
    assert done.stdout == "every route answered\n", done.stderr


def test_double_takes_request_and_the_options(office):
    def recognise(query):
        return office.post(
            f"{ROOT}/recognize?{query}",
            files={"file": group_photo(orl(2, 6), orl(20, 1), zooms=[2, 1.3])},
            headers={"x-api-key": "any"},
        ).json()

    known, stranger = recognise("face_plugins=undefined&det_prob_threshold=0.8")["result"]
    assert known.keys() == {"box", "subjects"}
    assert known["subjects"][0]["similarity"] >= 0.6 > 0.4 > stranger["subjects"][0]["similarity"]
    (only,) = recognise("&limit=1&face_plugins=pose&prediction_count=99&status=True")["result"]
    assert (only["box"], len(only["subjects"]), only["pose"].keys()) == (known["box"], 12, {"yaw", "roll"})
    assert max(other["similarity"] for other in only["subjects"][1:]) < 0.4


@pytest.mark.parametrize(
    ("route", "files", "status", "code"),
    [
        ("recognize", {"file": no_face()}, 400, 28),
        ("recognize", {"image": orl(2, 1)}, 400, 34),
        ("recognize", {"file": b"text"}, 400, 0),
        ("faces", {"file": orl(2, 1)}, 400, 33),
        ("faces?subject=a", {"file": no_face()}, 400, 28),
        ("faces?subject=a", {"file": group_photo(orl(2, 1), orl(3, 1))}, 400, 31),
        ("faces/none/verify", {"file": orl(2, 1)}, 404, 44),
    ],
    ids=range(7),
)
def test_errors(office, route, files, status, code):
    reply = office.post(f"{ROOT}/{route}", files=files)
    assert (reply.status_code, reply.json()["code"], reply.json().keys()) == (status, code, {"message", "code"})


def test_examples_come_in_pages(office):
    page = office.get(f"{ROOT}/faces", params={"subject": "s2", "size": 2, "page": 2}).json()
    assert [example["subject"] for example in page.pop("faces")] == ["s2"]
    assert page == {"page_number": 2, "page_size": 2, "total_pages": 3, "total_elements": 5}


def test_an_empty_name_or_id_erases_nobody(client):
    enroll(client, 2, [1], name="a/b")
    for route in ("faces", "faces?subject=", "faces/", "subjects/"):
        assert client.delete(f"{ROOT}/{route}").status_code in (400, 404)
    assert client.get(f"{ROOT}/faces").json()["total_elements"] == 1
    assert client.delete(f"{ROOT}/subjects/a%2Fb").json() == {"subject": "a/b"}


def test_keys(tmp_path):
    with serving(tmp_path, api_keys="full", recognize_keys="door") as client:
        replies = [client.get(f"{ROOT}/subjects", headers={"x-api-key": key}) for key in ("", "wrong", "door")]
        assert [(r.status_code, r.json()["code"]) for r in replies] == [(400, 20), (404, 10), (403, 0)]
        door = {"files": {"file": orl(2, 1)}, "headers": {"x-api-key": "door"}}
        assert [client.post(f"{ROOT}/{r}", **door).status_code for r in ("recognize", "faces?subject=a")] == [200, 403]
