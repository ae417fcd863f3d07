import base64
import shutil
import subprocess
from pathlib import Path

import pytest

from markovface.cli.demo import orl_folder
from tests.conftest import needed, serving
from tests.faces import enroll, face, group_photo, no_face, opened, orl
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


def test_so_does_the_javascript_sdk(tmp_path):
    sdk = needed("COMPREFACE_JS", "a folder with that SDK") / "node_modules/@exadel/compreface-js-sdk/index.js"
    with server(tmp_path, api_keys="secret") as client:
        script = Path(__file__).with_name("compreface_client.mjs")
        command = [shutil.which("node"), script, sdk, str(client.base_url.port), "secret"]
        done = subprocess.run(command, env={}, cwd=orl_folder(), capture_output=True, text=True, timeout=300)
    assert done.stdout.endswith("every route answered\n"), done.stderr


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
    assert (only["box"], len(only["subjects"]), only["pose"].keys()) == (known["box"], 12, {"pitch", "yaw", "roll"})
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


def test_a_box_is_padded_as_theirs_is_but_stays_in_the_photo(office):
    def box(photo):
        return office.post("/api/v1/detection/detect", files={"file": photo}).json()["result"][0]["box"]

    ours, theirs = face(office, photo := group_photo(orl(2, 6)), "/detect")["box"], box(photo)
    sides = theirs["x_max"] - theirs["x_min"], theirs["y_max"] - theirs["y_min"]
    assert sides == pytest.approx((1.42 * ours["width"], 1.2 * ours["height"]), abs=2)
    close = box(orl(2, 6))
    assert (close["x_min"], close["x_max"], close["y_max"] <= 112) == (0, 92, True)


def test_what_its_docs_and_clients_also_send(client):
    added = client.post(f"{ROOT}/faces/", files={"file": orl(2, 1)}, data={"subject": "Zoë"}).json()
    url = "data:image/png;base64," + base64.b64encode(orl(2, 2)).decode()
    assert client.post(f"{ROOT}/faces?subject=ZOË", json={"file": url}).json()["subject"] == added["subject"] == "Zoë"
    assert client.get(f"{ROOT}/subjects/").json() == {"subjects": ["Zoë"]}
    assert opened(client.get(f"{ROOT}/faces/{added['image_id']}/img").content).format == "JPEG"
    whole = client.post(f"{ROOT}/recognize?detect_faces=false", files={"file": orl(2, 1)}).json()
    assert whole["result"][0]["subjects"][0]["subject"] == "Zoë"
    assert client.put(f"{ROOT}/subjects/zoë", json={"subject": "ZOË"}).json() == {"updated": True}
    assert client.get(f"{ROOT}/subjects").json() == {"subjects": ["ZOË"]}


@pytest.mark.parametrize("body", [b"{", b"[]", b"{}", b'{"file": "a"}', b'{"file": 1}', b'{"file": "\\u00e9"}'])
def test_bad_base64(office, body):
    reply = office.post(f"{ROOT}/recognize", content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json().keys()) == (400, {"message", "code"})


def test_json_of_many_fields_is_refused(office):
    body = {"file": base64.b64encode(orl(2, 1)).decode()}
    replies = [office.post(f"{ROOT}/recognize", json=body | dict.fromkeys(range(count), "")) for count in (9, 999)]
    assert [reply.is_success for reply in replies] == [True, False]


def test_a_message_advises_nothing_that_a_client_cannot_send(office):
    reply = office.post(f"{ROOT}/faces?subject=a", files={"file": group_photo(orl(20, 1), orl(21, 1))}).json()
    assert (reply["code"], "select" in reply["message"], "landmarks" in reply["message"]) == (31, False, False)


def test_only_a_service_with_keys_is_open_to_other_sites_pages(office, tmp_path):
    page = {"origin": "https://example.org", "access-control-request-method": "POST"}

    def allowed(reply):
        return reply.status_code, reply.headers.get("access-control-allow-origin")

    assert allowed(office.options(f"{ROOT}/recognize", headers=page))[1] is None
    assert allowed(office.get(f"{ROOT}/subjects", headers=page)) == (403, None)
    with serving(tmp_path, api_keys="secret") as client:
        assert allowed(client.options(f"{ROOT}/recognize", headers=page)) == (200, "*")
        assert allowed(client.get(f"{ROOT}/subjects", headers=page)) == (400, "*")
        assert allowed(client.get(f"{ROOT}/subjects", headers=page | {"x-api-key": "secret"})) == (200, "*")
        assert allowed(client.options("/recognize", headers=page))[1] is None
