"""Access, limits, errors and the OpenAPI document."""

import re

import pytest
from fastapi import APIRouter

from markovface.api import runtime
from markovface.api.access import GuardedRoute
from markovface.core.limits import MAX_JSON_BYTES, MAX_REQUEST_BYTES
from tests.conftest import serving
from tests.faces import orl, problem


def test_keys(tmp_path):
    with serving(tmp_path, api_keys="first, second", recognize_keys="door") as client:
        for route in ("/", "/console/main.js", "/healthz", "/readyz", "/docs", "/openapi.json"):
            assert client.get(route).status_code == 200
        for headers in ({}, {"x-api-key": "firs"}, {"authorization": "Basic first"}, {"x-api-key": b"\xff"}):
            problem(client.get("/persons", headers=headers), 401, "unauthorized")
        for headers in ({"x-api-key": "first"}, {"authorization": "Bearer second", "host": "faces.example"}):
            assert client.get("/persons", headers=headers).status_code == 200
        problem(client.get("/metrics"), 401, "unauthorized")
        door = {"x-api-key": "door"}
        assert client.post("/recognize", headers=door, files={"image": orl(2, 1)}).status_code == 200
        problem(client.get("/persons", headers=door), 403, "forbidden")
        problem(client.post("/enroll", headers=door, data={"name": "a"}, files={"images": orl(2, 1)}), 403, "forbidden")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "[::1]:8000", "origin": "http://[::1]:8000"}, 200),
        ({"host": "127.0.0.1:8000"}, 200),
        ({"host": "faces.example:8000"}, 403),
        ({"origin": "https://faces.example"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_without_keys_other_sites_are_turned_away(office, headers, status):
    assert office.get("/persons", headers=headers).status_code == status


def test_large_requests_are_refused_whether_declared_or_streamed(office):
    headers = {"content-length": str(MAX_REQUEST_BYTES + 1), "content-type": "multipart/form-data; boundary=b"}
    problem(office.post("/recognize", headers=headers), 413, "request_too_large")
    problem(office.patch("/persons/x", content=iter([b" " * MAX_JSON_BYTES, b" "])), 413, "request_too_large")


def test_a_browsers_untouched_inputs_are_ignored(office):
    body = b"".join(
        b"--edge\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n" % part
        for part in [(b'image; filename="a"', orl(2, 6)), (b'landmarks; filename=""', b""), (b"box", b"")]
    )
    headers = {"content-type": "multipart/form-data; boundary=edge"}
    reply = office.post("/recognize", content=body + b"--edge--\r\n", headers=headers)
    assert reply.json()["faces"][0]["match"]["name"] == "s2"


def test_the_docs_pages_empty_values_are_ignored(client):
    form = {"name": "Ada", "person_id": "", "landmarks": "", "force": "false"}
    assert client.post("/enroll", data=form, files={"images": orl(2, 1)}).status_code == 201


def test_overload_is_a_503(office, monkeypatch):
    monkeypatch.setattr(runtime, "MAX_WAITING_REQUESTS", 0)
    reply = office.post("/detect", files={"image": orl(2, 1)})
    problem(reply, 503, "overloaded")
    assert reply.headers["retry-after"] == "1"


def test_a_request_id_is_made_or_passed_on_if_it_is_plain(office):
    ids = [
        office.get("/healthz", headers={"x-request-id": sent}).headers["x-request-id"] for sent in ("a-1", 'a" b', "")
    ]
    assert ids[0] == "a-1"
    assert all(re.fullmatch("[0-9a-f]{32}", made) for made in ids[1:])


def test_the_frameworks_errors_are_problem_documents_too(office):
    problem(office.get("/nowhere"), 404, "not_found")
    problem(office.get("/recognize"), 405, "method_not_allowed")
    assert "image" in problem(office.post("/recognize"), 422, "invalid_request")["detail"]
    problem(
        office.post("/recognize", content=b"x", headers={"content-type": "multipart/form-data"}), 400, "bad_request"
    )


def test_every_reply_is_typed_and_every_reference_resolves(office):
    reply = office.get("/openapi.json")
    document = reply.json()
    for path, operations in document["paths"].items():
        for status, response in (pair for operation in operations.values() for pair in operation["responses"].items()):
            if status not in ("202", "204") and not re.search("/image$|/preview|/metrics|^/api/v1", path):
                ((media, content),) = (pair for pair in response["content"].items() if "ndjson" not in pair[0])
                assert media == ("application/json" if status < "400" else "application/problem+json"), path
                assert "$ref" in content["schema"], path
    assert set(re.findall(r"#/components/schemas/([\w-]+)", reply.text)) <= document["components"]["schemas"].keys()


def test_a_route_without_a_role_cannot_be_added():
    with pytest.raises(TypeError, match="must declare its role"):
        APIRouter(route_class=GuardedRoute).get("/forgotten")(lambda: None)
