"""Collections keep apart, and each has its own settings."""

import numpy as np
import pytest

from markovface.storage.features import FeatureRepository
from tests.conftest import serving
from tests.faces import enroll, face, faces, group_photo, made, named, orl, problem, send_enroll
from tests.services.test_editing import calls
from tests.videos import encoded, walk

pytestmark = pytest.mark.storage


def test_they_are_made_listed_changed_and_erased(client):
    north = made(client, "/collections", name=" Süd 1 ", min_face=30)
    unset = {"false_match_rate": None, "keep_days": None, "persons": 0, "sightings": 0, "pending": 0}
    assert north == {"name": "Süd 1", "min_face": 30, **unset} == client.get("/collections/Su\u0308d 1").json()
    problem(client.post("/collections", json={"name": "Süd 1"}), 409, "collection_exists")
    for name in ("", "a/b", "..", "x" * 65, "a\n b"):
        problem(client.post("/collections", json={"name": name}), 422, "bad_collection_name")
    problem(client.post("/collections", json={"name": "a", "false_match_rate": 0.5}), 422, "invalid_request")

    assert client.patch("/collections/Süd 1", json={"keep_days": 7}).json() == north | {"keep_days": 7}
    assert client.patch("/collections/Süd 1", json={"min_face": None}).json() == north | {
        "keep_days": 7,
        "min_face": None,
    }
    first = client.get("/collections?limit=1").json()
    second = client.get(f"/collections?limit=1&cursor={first['next_cursor']}").json()
    assert [page["items"][0]["name"] for page in (first, second)] == ["default", "Süd 1"]
    assert (second["total"], second["next_cursor"]) == (2, None)

    enroll(client, 2, [1], collection="Süd 1")
    problem(client.delete("/collections/default"), 409, "default_collection")
    assert client.delete("/collections/Süd 1").status_code == 204
    for reply in (client.get("/collections/Süd 1"), send_enroll(client, "a", [("a", orl(2, 1))], collection="Süd 1")):
        problem(reply, 404, "collection_not_found")
    assert made(client, "/collections", name="Süd 1")["persons"] == 0
    assert face(client, orl(2, 1), collection="Süd 1")["reason"] == "nobody_enrolled"


def test_no_candidate_warning_count_score_or_error_crosses(client):
    made(client, "/collections", name="north")
    for person in (2, 3):
        enroll(client, person, external_id=str(person))
    before = face(client, orl(2, 6)), client.get("/persons").json(), client.get("/collections/default").json()

    assert enroll(client, 2, name="twin", external_id="3", collection="north")["warnings"] == []
    for person, name in ((4, "s2"), (5, "s5"), (7, "s7")):
        enroll(client, person, name=name, collection="north")
    assert (face(client, orl(2, 6)), client.get("/persons").json(), client.get("/collections/default").json()) == before
    assert {c["name"] for c in face(client, orl(3, 6), collection="north")["candidates"]} == {"twin", "s2", "s5", "s7"}
    tracks = client.post("/videos/index?collection=north", files={"video": encoded(walk(2, 3))}).json()["tracks"]
    assert [(track["match"]["name"], track["match"]["external_id"]) for track in tracks] == [("twin", "3")]


@pytest.mark.in_memory
def test_a_replica_reads_only_the_persons_who_changed_and_only_in_their_collection(client, tmp_path, monkeypatch):
    made(client, "/collections", name="north")
    enroll(client, 2, [1])
    enroll(client, 3, [1], collection="north")
    with serving(tmp_path) as other:
        face(other, orl(2, 6), collection="north")
        enroll(client, 4, [1], collection="north")
        client.get("/info?collection=north")
        reads, original = [], FeatureRepository.changed_since
        monkeypatch.setattr(FeatureRepository, "changed_since", lambda *a: reads.append(original(*a)) or reads[-1])
        assert named(other, orl(2, 1)) == "s2"
        assert named(other, orl(4, 1), collection="north") == "s4"
        assert [entry.name for read in reads for entry in read.values()] in (["s4"], []), "unless upkeep was quicker"
        reads = calls(monkeypatch, FeatureRepository, "changed_since")
        made(client, "/collections", name="south")
        made(client, "/persons?collection=south", name="somebody")
        assert (named(other, orl(2, 1)), named(other, orl(4, 1), collection="north"), reads) == ("s2", "s4", [])


def test_the_false_match_rate_is_the_requests_or_else_the_collections(client):
    person = enroll(client, 2, [1])["person"]["id"]
    # A rate that nobody meets makes pgvector search exactly too, so that no margin lowers the score.
    rate = face(client, orl(2, 6), false_match_rate=1e-200)["candidates"][0]["stranger_rate"]
    assert 0 < rate < 0.01

    def matches(**query):
        verified = client.post("/verify", params=query, data={"person_id": person}, files={"image": orl(2, 6)})
        video = client.post("/videos/index", params=query, files={"video": encoded(walk(2, 3))})
        return [
            bool(named(client, orl(2, 6), **query)),
            verified.json()["match"],
            bool(video.json()["tracks"][0]["match"]),
        ]

    assert (matches(), matches(false_match_rate=1e-200)) == ([True] * 3, [False] * 3)
    assert [named(client, orl(2, 6), false_match_rate=rate * factor) for factor in (0.5, 2)] == [None, "s2"]
    client.patch("/collections/default", json={"false_match_rate": 1e-200}).raise_for_status()
    assert (matches(), matches(false_match_rate=0.01)) == ([False] * 3, [True] * 3)
    problem(client.post("/recognize?false_match_rate=0", files={"image": orl(2, 6)}), 422, "invalid_request")


def test_so_is_the_smallest_face(client):
    made(client, "/collections", name="near", min_face=150)
    photo = group_photo(orl(2, 6), orl(3, 7), zooms=[2.4, 0.8])
    queries = [{}, {"collection": "near"}, {"collection": "near", "min_face": 40}]
    assert [len(faces(client, photo, **query)) for query in queries] == [2, 1, 2]
    assert client.post("/detect?collection=near", files={"image": photo}).json()["image"]["min_face"] == 150


def test_embeddings_come_on_request_and_are_alike_for_one_person(office):
    def vector(photo, route):
        return np.array(face(office, photo, route, embedding=True)["embedding"])

    one, same, other = vector(orl(2, 6), "/detect"), vector(orl(2, 7), "/recognize"), vector(orl(3, 6), "/detect")
    assert (one @ one, one @ same > one @ other + 0.3) == (pytest.approx(1), True)
    replies = [office.post(route, files={"image": orl(2, 6)}).json() for route in ("/detect", "/recognize")]
    assert [reply["faces"][0]["embedding"] for reply in replies] == [None, None]
    assert replies[0]["model"] == replies[1]["model"]
    assert replies[0]["model"].startswith("descriptor-")


def test_a_box_says_which_face_to_enroll(client):
    photo = group_photo(orl(2, 6), orl(3, 7))
    right = max(faces(client, photo, "/detect"), key=lambda found: found["box"]["x"])["box"]
    box = ",".join(map(str, right.values()))
    assert send_enroll(client, "right", [("a.png", photo)], box=box).status_code == 201
    assert (named(client, orl(3, 7)), named(client, orl(2, 6))) == ("right", None)
    problem(send_enroll(client, "two", [("a.png", photo), ("b.png", photo)], box=box), 422, "bad_box")
    wall = send_enroll(client, "wall", [("a.png", photo)], box="0,0,50,50")
    assert problem(wall, 422, "enrollment_refused")["errors"][0]["code"] in ("no_face", "face_not_aligned")
