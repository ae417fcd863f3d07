"""Every route with every kind of key, and stored keys from their making to their end."""

import re

import pytest
from fastapi.testclient import TestClient

from markovface.api.application import create_app
from markovface.core.settings import Settings
from tests.conftest import serving
from tests.databases import sql, storage
from tests.faces import enroll, made, orl, problem

pytestmark = pytest.mark.storage

V1 = "/api/v1/recognition"
ROLES = ("anybody", "recognize", "record", "manage", "administer")
# A route that is not listed here fails the tests below.
ROUTES = {
    "anybody": ["GET /healthz", "GET /readyz"],
    "recognize": [
        *("POST /recognize", "POST /detect", "POST /verify", "POST /preview", "POST /videos/index", "GET /info"),
        *(f"POST {V1}/recognize", f"POST {V1}/faces/{{}}/verify"),
        *("POST /api/v1/detection/detect", "POST /api/v1/verification/verify"),
    ],
    "record": ["POST /sightings/known"],
    "manage": [
        *(f"{verb} /sightings/{{}}" for verb in ("GET", "PATCH", "DELETE")),
        *("GET /sightings", "DELETE /sightings", "GET /sightings/{}/image", "POST /sightings/search"),
        *("GET /groups", "GET /groups/{}", "POST /groups/{}/enroll", "POST /groups/{}/merge"),
        *(
            "POST /enroll",
            "POST /persons",
            "GET /persons",
            "POST /persons/{}/merge",
            "GET /persons/{}/samples/{}/image",
        ),
        *(f"{verb} /persons/{{}}{rest}" for verb in ("GET", "PATCH", "DELETE") for rest in ("", "/samples/{}")),
        *("GET /collections", "GET /collections/{}", "PATCH /collections/{}"),
        *(f"{verb} {V1}/{kind}" for verb in ("GET", "POST", "DELETE") for kind in ("faces", "subjects")),
        *(f"DELETE {V1}/faces/{{}}", f"PUT {V1}/subjects/{{}}", f"DELETE {V1}/subjects/{{}}"),
        *(f"POST {V1}/faces/delete", f"GET {V1}/faces/{{}}/img"),
    ],
    "administer": [
        "GET /metrics",
        "POST /collections",
        "DELETE /collections/{}",
        "POST /keys",
        "GET /keys",
        "DELETE /keys/{}",
    ],
}
NEEDED = {route: role for role, routes in ROUTES.items() for route in routes}
PAGES = {"/", "/docs", "/openapi.json", "/console"}  # static, and the same for everybody


def shape(path):
    return re.sub("{.*?}", "{}", path)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Somebody is enrolled at `north`. The client sends a key that may do everything."""
    with serving(tmp_path_factory.mktemp("sites"), api_keys="root", recognize_keys="door") as client:
        client.headers["x-api-key"] = "root"
        for name in ("north", "south"):
            made(client, "/collections", name=name)
        client.secret = enroll(client, 2, name="Ada Secret", external_id="secret-7", collection="north")
        yield client


def send(client, route, key, *values, query=None, **request):
    method, path = route.split()
    return client.request(method, path.format(*values, "x", "x"), headers={"x-api-key": key}, params=query, **request)


def is_refused(reply):
    return any(text in reply.text for text in ("Send a valid key", "This key may only"))


def test_every_route_is_known(sites):
    def routes(parent):
        for route in parent.routes:
            yield from routes(inner) if (inner := getattr(route, "original_router", None)) else [route]

    served = {f"{method} {shape(r.path)}" for r in routes(sites.app) if r.path not in PAGES for method in r.methods}
    assert served == NEEDED.keys()


@pytest.mark.parametrize("collection", [None, "south"])
@pytest.mark.parametrize("role", ["recognize", "record", "manage"])
def test_a_stored_key_is_admitted_to_the_routes_of_its_role(sites, role, collection):
    key = made(sites, "/keys", role=role, collection=collection)["key"]
    level = ROLES.index("administer" if (role, collection) == ("manage", None) else role)
    admitted = {r for r in NEEDED if not is_refused(send(sites, r, key, "south" if r[0] in "GP" else "x"))}
    assert admitted == {route for route, needed in NEEDED.items() if ROLES.index(needed) <= level}


@pytest.mark.parametrize(
    ("key", "role"), [("", "anybody"), ("mf_0", "anybody"), ("door", "recognize"), ("root", "administer")]
)
def test_so_is_a_key_of_the_settings(sites, key, role):
    admitted = {route for route in NEEDED if not is_refused(send(sites, route, key))}
    assert admitted == {route for route, needed in NEEDED.items() if ROLES.index(needed) <= ROLES.index(role)}


@pytest.mark.parametrize("role", ["recognize", "record", "manage"])
def test_a_foreign_collection_is_refused_exactly_as_one_that_does_not_exist(sites, role):
    key = made(sites, "/keys", role=role, collection="south")["key"]
    for route in NEEDED.keys() - {*ROUTES["anybody"], "GET /collections"}:
        by_path = "/collections/" in route
        foreign, absent = (
            send(sites, route, key, name, query=None if by_path else {"collection": name}) for name in ("north", "none")
        )
        assert (foreign.status_code, foreign.text) == (403, absent.text), route


def test_ids_and_names_of_another_collection_reach_nothing(sites):
    key, person = made(sites, "/keys", role="manage", collection="south")["key"], sites.secret["person"]
    sample, photo = sites.secret["samples"][0]["id"], orl(2, 6)
    own = send(sites, "POST /persons", key, json={"name": "own"}).json()["id"]
    points = {"points": [[1, 1], [9, 1]]}
    replies = [
        *(send(sites, f"{verb} /persons/{{}}", key, person["id"]) for verb in ("GET", "DELETE")),
        send(sites, "PATCH /persons/{}", key, person["id"], json={"name": "x"}),
        send(sites, "POST /persons/{}/merge", key, own, json={"person_id": person["id"]}),
        send(sites, "POST /persons/{}/merge", key, person["id"], json={"person_id": own}),
        *(
            send(sites, f"{verb} /persons/{{}}/samples/{{}}{rest}", key, owner, sample, json=body)
            for verb, rest, body in (
                ("GET", "", None),
                ("GET", "/image", None),
                ("PATCH", "", points),
                ("DELETE", "", None),
            )
            for owner in (own, person["id"])
        ),
        send(sites, "POST /verify", key, data={"person_id": person["id"]}, files={"image": photo}),
        send(sites, "POST /enroll", key, data={"person_id": person["id"]}, files={"images": photo}),
        send(sites, "POST /enroll", key, data={"external_id": "secret-7"}, files={"images": photo}),
        send(sites, f"POST {V1}/faces/{{}}/verify", key, sample, files={"file": photo}),
        send(sites, f"DELETE {V1}/faces/{{}}", key, sample),
        send(sites, f"DELETE {V1}/subjects/{{}}", key, person["name"]),
        send(sites, f"PUT {V1}/subjects/{{}}", key, person["name"], json={"subject": "own"}),
    ]
    assert {reply.status_code for reply in replies} == {404}
    replies += [
        *(send(sites, f"GET {path}", key) for path in ("/persons", "/collections", f"{V1}/subjects", f"{V1}/faces")),
        send(sites, "POST /recognize", key, files={"image": photo}),
        send(sites, f"POST {V1}/recognize", key, files={"file": photo}),
        send(sites, f"DELETE {V1}/subjects", key),
    ]
    assert [reply.text for reply in replies if re.search("(?i)secret|north", reply.text)] == []
    assert replies[-1].json() == {"deleted": 1}
    assert sites.get(f"/persons/{person['id']}?collection=north").json()["samples"] == sites.secret["samples"]


def test_in_the_compreface_layer_the_key_chooses_the_collection(sites):
    key = made(sites, "/keys", role="recognize", collection="north")["key"]
    found = [send(sites, f"POST {V1}/recognize", one, files={"file": orl(2, 6)}).json() for one in (key, "door")]
    assert [reply["result"][0]["subjects"][0]["subject"] for reply in found] == ["Ada Secret", "unknown"]


def test_what_a_route_does_not_know_is_refused_by_name(sites):
    paths = sites.get("/openapi.json").json()["paths"]
    bodies = {
        f"{verb.upper()} {shape(path)}": one.get("requestBody") for path in paths for verb, one in paths[path].items()
    }
    for route in (route for route in NEEDED if "/api/v1" not in route):
        media = " ".join(bodies[route]["content"]) if bodies[route] else "json form"
        requests = [{"query": {"colour": "1"}}, *[{"json": {"colour": 1}}] * ("json" in media)]
        requests += [{"data": {"colour": "1"}}, {"files": {"colour": b"1"}}] * ("form" in media)
        for request in requests:
            assert "`colour`" in problem(send(sites, route, "root", **request), 422, "invalid_request")["detail"], route
    assert sites.get(f"{V1}/subjects?colour=1").status_code == 200


@pytest.mark.parametrize("query", ["collection=", "collection=%20", "collection=north&collection=south"])
def test_an_unclear_collection_never_means_the_default(sites, query):
    problem(sites.get(f"/persons?{query}"), 422, "invalid_request")


def test_a_collection_in_the_form_is_pointed_to_the_query(sites):
    reply = sites.post("/enroll", data={"name": "a", "collection": "north"}, files={"images": orl(2, 1)})
    assert "goes in the query" in problem(reply, 422, "invalid_request")["detail"]


def test_the_first_key_locks_every_replica_for_good_and_a_revoked_one_fails_at_once(client, tmp_path):
    with serving(tmp_path) as other:
        assert other.get("/persons").status_code == 200
        key = made(client, "/keys", role="manage", label="office")
        headers = {"authorization": f"Bearer {key['key']}"}
        problem(other.get("/persons"), 401, "unauthorized")
        assert other.get("/keys", headers=headers).json()["items"] == [{k: v for k, v in key.items() if k != "key"}]
        assert key["key"][3:] not in str(sql(tmp_path, "SELECT * FROM keys"))
        assert client.delete(f"/keys/{key['id']}", headers=headers).status_code == 204
        for replica in (client, other):
            assert [replica.get("/persons", headers=sent).status_code for sent in (headers, {})] == [401, 401]
    with serving(tmp_path) as restarted:
        problem(restarted.get("/persons"), 401, "unauthorized")


def test_a_key_ends_with_its_collection_and_does_not_open_the_next_of_that_name(sites):
    made(sites, "/collections", name="west")
    key = made(sites, "/keys", role="manage", collection="west")
    assert sites.delete("/collections/west").status_code == 204
    made(sites, "/collections", name="west")
    problem(send(sites, "GET /persons", key["key"]), 401, "unauthorized")
    problem(sites.delete(f"/keys/{key['id']}"), 404, "key_not_found")
    problem(sites.post("/keys", json={"role": "manage", "collection": ""}), 404, "collection_not_found")


def test_without_keys_a_public_address_is_refused_whatever_the_host_header_says(tmp_path):
    with TestClient(create_app(Settings(**storage(tmp_path))), base_url="http://192.0.2.1") as public:
        problem(public.get("/persons", headers={"host": "localhost"}), 403, "forbidden")
