"""Keeping faces, and what is then done with them one by one."""

from datetime import UTC, datetime, timedelta

import pytest

from markovface.core.domain import FeatureKind, quietly
from markovface.core.errors import InputError
from markovface.services import naming, retention
from markovface.services.engines import Engines
from markovface.services.rebuild import rebuild
from tests.conftest import serving
from tests.databases import count
from tests.faces import enroll, face, group_photo, made, no_face, opened, orl, problem, services_of
from tests.services.test_transfer import exported, imported
from tests.sightings import by_id, correct, keep, keep_person, settled
from tests.videos import encoded, scene, tracks, walk

pytestmark = pytest.mark.storage
NOON = "2020-06-01T12:00:00Z"


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def search(client, photo, **query):
    return client.post("/sightings/search", files={"image": photo}, params=query).raise_for_status().json()


def test_nothing_is_kept_unless_asked_and_then_only_the_face(client, tmp_path):
    photo = group_photo(orl(2, 1), orl(3, 1), zooms=[2, 1.5])
    client.post("/recognize?source=album", files={"image": photo}).raise_for_status()
    assert tracks(client, encoded(walk(2, 3)))[0]["sighting_id"] is None
    assert keep(client, no_face()) == []
    assert [count(tmp_path, table) for table in ("sightings", "stamps", "archives")] == [0, 0, 0]

    reply = client.post(
        "/recognize?keep=true&source=a+b/é.png&seen_at=2020-06-01T14:00:00+02:00", files={"image": photo}
    )
    found, (first, second) = reply.json()["faces"], settled(client)
    for one, item in zip(found, (first, second), strict=True):
        assert [item[key] for key in ("id", "box", "pose", "quality")] == [
            one["sighting_id"],
            one["box"],
            one["pose"],
            one["quality"],
        ]
    assert [first[key] for key in ("source", "seen_at", "start", "match", "group_id")] == [
        "a b/é.png",
        NOON,
        None,
        None,
        None,
    ]
    crop = client.get(f"/sightings/{first['id']}/image")
    assert opened(crop.content).width < opened(photo).width / 2
    assert client.post("/verify", files={"image": crop.content, "reference": orl(2, 1)}).json()["match"]
    assert client.get("/collections/default").json().items() >= {"sightings": 2, "pending": 0}.items()


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("keep=true", "bad_source"),
        ("keep=true&source=%20", "bad_source"),
        ("keep=true&source=a%1B", "bad_source"),
        (f"keep=true&source={'a' * 2001}", "bad_source"),
        ("keep=true&source=a&seen_at=2020-06-01T12:00:00", "invalid_request"),
        ("keep=true&source=a&seen_at=1800-01-01T00:00:00%2B01:00", "invalid_request"),
        ("keep=true&source=a&seen_at=0001-01-01T00:00:00%2B05:00", "invalid_request"),
    ],
)
def test_what_cannot_be_kept_is_refused(office, query, code):
    problem(office.post(f"/recognize?{query}", files={"image": orl(2, 1)}), 422, code)


def test_only_a_key_that_may_record_keeps_and_it_erases_nothing(client):
    client.headers["x-api-key"] = made(client, "/keys", role="manage")["key"]
    door, recorder = ({"x-api-key": made(client, "/keys", role=role)["key"]} for role in ("recognize", "record"))
    for route, files in (("/recognize", {"image": orl(2, 1)}), ("/videos/index", {"video": encoded(walk(2, 3))})):
        for yes in ("true", "1", "ON", "false&keep=y"):
            problem(client.post(f"{route}?source=a&keep={yes}", files=files, headers=door), 403, "forbidden")
        assert client.post(f"{route}?keep=false", files=files, headers=door).status_code == 200
        client.post(f"{route}?keep=true&source=a&stamp={route}", files=files, headers=recorder).raise_for_status()
    assert len(settled(client)) == 2


def test_the_same_file_from_the_same_source_adds_nothing_twice(client):
    photo = group_photo(orl(2, 1), orl(3, 1), zooms=[2, 0.8])
    large = keep(client, photo, min_face=130)
    both = keep(client, photo)
    assert (len(large), len(set(both)), both[:1], keep(client, photo)) == (1, 2, large, both)
    assert not set(keep(client, photo, "another")) & set(both)
    video = encoded(walk(2, 6) + walk(3, 6, ground=200))
    first, again = ([t["sighting_id"] for t in tracks(client, video, keep=True, source="v", fps=f)] for f in (5, 2))
    assert (len(set(first)), again, len(settled(client))) == (2, first, 6)


def test_a_new_version_of_a_file_replaces_the_last_but_keeps_its_corrections(client):
    ada = made(client, "/persons", name="Ada")["id"]
    first, _ = keep(client, group_photo(orl(2, 1), orl(3, 1), zooms=[2, 1.5]), stamp="1")
    correct(client, first, ada)
    (second,) = keep(client, group_photo(orl(2, 1), no_face(), zooms=[2, 1]), stamp="2")
    assert [(item["id"], item["match"]["name"]) for item in settled(client)] == [(second, "Ada")]

    def known(stamp):
        return client.post("/sightings/known", json={"stamps": {"album": stamp, "other": stamp}}).json()["sources"]

    assert (known("1"), known("2")) == ([], ["album"])
    assert (keep(client, no_face(), stamp="3"), settled(client), known("3")) == ([], [], ["album"])
    client.delete("/sightings?source=album").raise_for_status()
    assert known("3") == []


def test_a_track_is_one_sighting_and_is_named_later(client):
    video = encoded(walk(2, 6) + walk(3, 6, ground=200))
    found = tracks(client, video, keep=True, source="clip", seen_at=NOON)
    enroll(client, 3)
    items = settled(client)
    assert [(i["id"], i["start"], i["end"]) for i in items] == [(t["sighting_id"], t["start"], t["end"]) for t in found]
    assert [(i["seen_at"][11:22], i["match"] and i["match"]["name"]) for i in items] == [
        ("12:00:00Z", None),
        ("12:00:01.20", "s3"),
    ]
    assert items[1]["box"] in [frame["box"] for frame in found[1]["frames"]]


def test_lists_are_filtered_and_paged_in_the_order_of_time(client):
    ada = enroll(client, 2)["person"]["id"]
    times = ["2021-01-01T00:00:00Z", "1960-01-01T00:00:00Z", NOON, NOON, "2020-06-01T11:00:00Z"]
    ids = [keep(client, orl(2 if n % 2 else 21 + n, 1), f"s{n}", seen_at=time)[0] for n, time in enumerate(times)]

    def listed(**query):
        found, page = [], {"next_cursor": ""}
        while page["next_cursor"] is not None:
            page = client.get("/sightings", params={"limit": 1, "cursor": page["next_cursor"], **query}).json()
            found += [ids.index(item["id"]) for item in page["items"]]
        assert page["total"] == len(found)
        return found

    assert (listed(), listed(sort="newest")) == ([1, 4, 2, 3, 0], [0, 3, 2, 4, 1])
    assert (listed(since=NOON), listed(until=NOON), listed(since=NOON, until=NOON)) == ([2, 3, 0], [1, 4, 2, 3], [2, 3])
    assert (listed(person_id=ada), listed(named=False), listed(source="s4")) == ([1, 3], [4, 2, 0], [4])
    assert (listed(person_id="x"), listed(group_id="x"), listed(source="\0")) == ([], [], [])
    problem(client.delete("/sightings"), 422, "no_filter")
    problem(client.delete("/sightings?source="), 422, "invalid_request")
    assert client.delete(f"/sightings?until={NOON}&named=false").status_code == 204
    assert listed() == [1, 3, 0]


@pytest.mark.parametrize("searched", [False, True])
def test_earlier_sightings_follow_every_change_of_persons(sface, monkeypatch, searched):
    """A few sightings are all looked at again. Among many, a changed person's are sought."""
    monkeypatch.setattr(naming, "_SIGHTINGS_A_PERSON", 0 if searched else 100)
    ids = keep_person(sface, 2, [6, 7]) + keep_person(sface, 3, [6]) + keep_person(sface, 20, [1])
    assert by_id(sface, "name", ids) == [None] * 4
    ada, bob = enroll(sface, 2, [1, 2, 3], name="Ada"), enroll(sface, 3, [1], name="Bob")
    assert by_id(sface, "name", ids) == ["Ada", "Ada", "Bob", None]
    assert by_id(sface, "group_id", ids) == [None] * 4

    twin = enroll(sface, 2, [1, 2, 3], name="Twin")["person"]["id"]
    assert by_id(sface, "name", ids) == [None, None, "Bob", None]
    sface.delete(f"/persons/{twin}").raise_for_status()
    assert by_id(sface, "name", ids) == ["Ada", "Ada", "Bob", None]

    heir = made(sface, "/persons", name="Heir")["id"]
    sface.post(f"/persons/{heir}/merge", json={"person_id": ada["person"]["id"]}).raise_for_status()
    sface.delete(f"/persons/{bob['person']['id']}/samples/{bob['samples'][0]['id']}").raise_for_status()
    assert by_id(sface, "name", ids) == ["Heir", "Heir", None, None]
    sface.delete(f"/persons/{heir}").raise_for_status()
    assert [item["id"] for item in settled(sface)] == ids[2:]


def test_a_person_is_never_in_a_photo_twice(sface):
    ids = keep(sface, group_photo(orl(2, 6), orl(2, 7)))
    ada = enroll(sface, 2)["person"]["id"]
    before = by_id(sface, "name", ids)
    assert set(before) == {None, "s2"}
    correct(sface, ids[before.index(None)], ada)
    assert by_id(sface, "name", ids) == before[::-1]
    sface.delete(f"/sightings/{ids.pop(before.index(None))}").raise_for_status()
    assert by_id(sface, "name", ids) == ["s2"]


def test_a_correction_outlasts_enrollments_merges_and_a_rebuild(sface):
    wrong, right, stranger = keep_person(sface, 2, [6, 7]) + keep_person(sface, 30, [1])
    ada = enroll(sface, 2, [1, 2], name="Ada")["person"]["id"]
    assert by_id(sface, "name", [wrong, right, stranger]) == ["Ada", "Ada", None]
    assert correct(sface, wrong, None)["match"] is None
    assert (correct(sface, stranger, ada)["confirmed"], by_id(sface, "name", [stranger])) == (True, ["Ada"])
    problem(sface.patch(f"/sightings/{right}", json={}), 422, "invalid_request")
    problem(sface.patch(f"/sightings/{right}", json={"person_id": "x"}), 404, "person_not_found")

    enroll(sface, 2, [3, 4, 5, 6], name="Ada")
    enroll(sface, 30, [1, 2])
    heir = made(sface, "/persons", name="Heir")["id"]
    sface.post(f"/persons/{heir}/merge", json={"person_id": ada}).raise_for_status()
    assert by_id(sface, "name", [wrong, right, stranger]) == [None, "Heir", "Heir"]
    services = services_of(sface)
    rebuild(services.database, Engines(services.settings), FeatureKind.DESCRIPTOR, quietly)
    assert by_id(sface, "name", [wrong, right, stranger]) == [None, "Heir", "Heir"]
    assert stranger in [item["id"] for item in search(sface, orl(30, 1))["items"]]


def test_a_database_with_only_sightings_keeps_its_features(tmp_path, model_dir):
    with serving(tmp_path) as client:
        ids = keep_person(client, 2, [1])
    with serving(tmp_path, model_dir=model_dir) as client:
        assert client.get("/info").json()["features"] == "descriptor"
        assert [item["id"] for item in search(client, orl(2, 1))["items"]] == ids


def test_a_search_finds_the_face_and_nobody_else(sface):
    own = keep_person(sface, 2, range(1, 6), seen_at=NOON) + keep_person(sface, 2, [6])
    for person in range(3, 20):
        keep_person(sface, person, [1])
    found = search(sface, orl(2, 7))
    rates = [item["stranger_rate"] for item in found["items"]]
    assert ({item["id"] for item in found["items"]}, found["false_match_rate"], rates) == (
        set(own),
        0.001,
        sorted(rates),
    )
    assert [item["stranger_rate"] for item in search(sface, orl(2, 7), limit=2)["items"]] == rates[:2]
    assert [item["id"] for item in search(sface, orl(2, 7), since=ago(days=1))["items"]] == own[5:]
    assert [search(sface, orl(person, 1))["items"] for person in range(20, 41)] == [[]] * 21
    problem(sface.post("/sightings/search", files={"image": no_face()}), 422, "no_face")
    assert len(settled(sface)) == 23


def test_nothing_crosses_between_collections(sface):
    made(sface, "/collections", name="north")
    north = {"collection": "north"}
    ids = keep_person(sface, 2, [1, 2], **north)
    (group,), (own,) = settled(sface, "/groups", **north), keep_person(sface, 2, [1])
    ada = enroll(sface, 2)["person"]["id"]
    replies = [
        *(sface.request(verb, f"/sightings/{ids[0]}") for verb in ("GET", "DELETE")),
        *(sface.get(route) for route in (f"/sightings/{ids[0]}/image", f"/groups/{group['id']}")),
        *(sface.patch(f"/sightings/{ids[0]}", json={"person_id": ada}, params=query) for query in ({}, north)),
        sface.post(f"/groups/{group['id']}/enroll", json={"name": "x"}),
    ]
    assert {reply.status_code for reply in replies} == {404}
    assert [item["id"] for item in search(sface, orl(2, 3))["items"]] == [own]
    assert settled(sface, group_id=group["id"]) == settled(sface, person_id=ada, **north) == []
    sface.delete("/sightings?source=s2/1").raise_for_status()
    assert by_id(sface, "group_id", ids, **north) == [group["id"]] * 2


def test_keep_days(client, tmp_path, monkeypatch):
    times = ago(days=9), ago(days=2, minutes=1), ago(days=2, minutes=-1), ago(minutes=1)
    ids = [keep(client, orl(2, n + 1), seen_at=time)[0] for n, time in enumerate(times)]
    assert client.patch("/collections/default", json={"keep_days": 2}).json()["sightings"] == 2
    assert (count(tmp_path, "sighting_crops"), keep(client, orl(3, 1), seen_at=times[0])) == (2, [None])

    monkeypatch.setattr(retention, "timedelta", lambda days: timedelta(days=days - 1))  # a day goes by
    problem(client.get(f"/sightings/{ids[2]}"), 404, "sighting_not_found")
    monkeypatch.setattr(retention, "timedelta", lambda days: timedelta(days=days - 2))
    with serving(tmp_path):  # nobody asks this time
        assert count(tmp_path, "sighting_crops") == 0


def test_an_export_arrives_whole_under_other_features(sface, tmp_path):
    ada = enroll(sface, 2, name="Ada")["person"]["id"]
    _, denied, told, *_ = keep_person(sface, 2, [1, 2]) + keep_person(sface, 21, [1]) + keep_person(sface, 3, [1, 2, 3])
    keep(sface, group_photo(orl(5, 1), orl(5, 1)))
    tracks(sface, encoded([scene((7, 1, 30))] * 3), keep=True, source="clip")
    correct(sface, denied, None)
    correct(sface, told, ada)

    def everything(client):
        kept = ("id", "source", "seen_at", "start", "end", "box", "pose", "confirmed", "group_id")
        return [
            (
                [one[key] for key in kept],
                (one["match"] or {}).get("person_id"),
                client.get(f"/sightings/{one['id']}/image").content,
            )
            for one in settled(client)
        ]

    before, data = everything(sface), exported(sface)
    assert b'"version":3' in data
    assert exported(sface, wanted=["Ada"]).endswith(b'{"persons":1,"sightings":2}\n')
    with serving(tmp_path / "other") as other:
        lines = data.splitlines(keepends=True)
        for spoilt in (
            lines[:3] + lines[4:],
            [*lines[:3], lines[3].replace(b'"source":"', b'"source":"\\u0000'), *lines[4:]],
        ):
            with pytest.raises(InputError, match="Nothing was imported"):
                imported(other, tmp_path, b"".join(spoilt))
        assert settled(other) == []
        assert [imported(other, tmp_path, data).sightings for _ in range(2)] == [9, 0]
        assert everything(other) == before


def test_an_erasure_does_not_miss_what_has_yet_to_be_named(sface):
    ids = keep_person(sface, 2, [6, 7]) + keep_person(sface, 3, [6]) + keep_person(sface, 20, [1])
    services_of(sface).archivist.close()
    ada, _ = enroll(sface, 2)["person"]["id"], enroll(sface, 3)
    sface.delete(f"/persons/{ada}").raise_for_status()
    assert [item["id"] for item in sface.get("/sightings").json()["items"]] == ids[2:]
    sface.delete("/api/v1/recognition/subjects").raise_for_status()
    assert [item["id"] for item in sface.get("/sightings").json()["items"]] == ids[3:]


def test_a_name_goes_by_the_collections_rate_and_follows_it(client):
    enroll(client, 2)
    faint = next(n for n in range(3, 41) if 0.02 < face(client, orl(n, 1))["candidates"][0]["stranger_rate"] < 0.07)
    found = face(client, orl(faint, 1), keep=True, source="a", false_match_rate=0.1)
    assert (found["match"]["name"], by_id(client, "name", ids := [found["sighting_id"]])) == ("s2", [None])
    for rate, name in ((0.1, "s2"), (None, None)):
        client.patch("/collections/default", json={"false_match_rate": rate}).raise_for_status()
        assert by_id(client, "name", ids) == [name]


def test_a_rejected_person_does_not_stand_in_the_way_of_the_right_one(sface):
    enroll(sface, 2, [1, 2], name="Wrong")
    correct(sface, (ids := keep_person(sface, 2, [6]))[0], None)
    enroll(sface, 2, [3, 4], name="Right")
    assert by_id(sface, "name", ids) == ["Right"]
