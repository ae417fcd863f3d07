"""Groups of unnamed sightings."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from markovface import MarkovFace, RefusedError
from markovface.core.arrays import unit_rows
from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.pipeline.engine import build_engine, model_store
from markovface.pipeline.grouping import Grouper
from markovface.research.datasets import read_manifest
from markovface.vision.imaging.decode import decode
from tests.faces import enroll, group_photo, named, orl, problem, services_of
from tests.sightings import by_id, correct, keep, keep_person, settled
from tests.videos import encoded, scene, tracks

storage = pytest.mark.storage


@storage
def test_each_person_is_a_group_whose_id_stays(sface):
    ada, bob = keep_person(sface, 2, range(1, 4)), keep_person(sface, 3, [1, 2])
    lone = keep_person(sface, 20, [1])
    first, second = settled(sface, "/groups")
    assert (first["size"], second["size"], first["cover"] in ada) == (3, 2, True)
    assert [first["first_seen"], first["last_seen"]] == by_id(sface, "seen_at", ada[::2])
    bob += keep_person(sface, 3, range(3, 11))
    assert by_id(sface, "group_id", ada + bob + lone) == [first["id"]] * 3 + [second["id"]] * 10 + [None]
    page = sface.get("/groups?limit=1").json()
    rest = sface.get("/groups", params={"limit": 1, "cursor": page["next_cursor"]}).json()
    assert (page["items"][0]["id"], page["total"], rest["items"], rest["next_cursor"]) == (
        second["id"],
        2,
        [first],
        None,
    )

    for one in ada[:2]:
        sface.delete(f"/sightings/{one}").raise_for_status()
    assert (by_id(sface, "group_id", ada[2:]), len(settled(sface, "/groups"))) == ([None], 1)


@storage
def test_faces_that_were_in_view_together_never_share_a_group(sface):
    """Each pair is the very same face, and so are the sightings that could link them."""
    photo = keep(sface, group_photo(orl(2, 1), orl(2, 1)))
    video = encoded([scene((3, 1, 20), (3, 1, 300))] * 4)
    clip = [track["sighting_id"] for track in tracks(sface, video, keep=True, source="clip")]
    times = ("2020-01-01T23:59:50Z", "2020-01-02T00:00:05Z", "2020-01-02T00:01:00Z")
    *visits, later = (keep(sface, orl(5, 1), "door", seen_at=time, seconds=20)[0] for time in times)
    for person in (2, 3, 5):
        keep_person(sface, person, [1, 2, 3, 4])
    for pair in (photo, clip, visits):
        assert len(set(by_id(sface, "group_id", pair))) == 2
    assert by_id(sface, "group_id", [later])[0] is not None


@storage
def test_the_id_of_a_group_that_joined_another_leads_there(sface, monkeypatch):
    large = keep_person(sface, 2, [1, 2, 3])
    settled(sface)
    with monkeypatch.context() as patch:  # as if these were too unlike the first three
        partners = Grouper.partners
        patch.setattr(Grouper, "partners", lambda *given: [one for one in partners(*given) if one.size < 3])
        small = keep_person(sface, 2, [4, 5])
        first, second = (group["id"] for group in settled(sface, "/groups"))
    link = keep_person(sface, 2, [6])
    assert by_id(sface, "group_id", large + small + link, group_id=second) == [first] * 6
    assert sface.get(f"/groups/{second}").json() == settled(sface, "/groups")[0]


def test_a_poor_face_joins_one_group_and_draws_in_no_other(model_dir):
    settings = Settings(model_dir=model_dir)
    engine = build_engine(model_store(settings), settings, FeatureKind.SFACE)
    ada, bob = ([engine.observe(engine.finder.find(decode(orl(p, n)))[0]).features for n in (1, 2)] for p in (2, 3))
    between, grouper = replace(ada[0], vector=unit_rows(ada[0].vector + bob[0].vector)), engine.grouper

    def cluster(clear=(), poor=()):
        best = [(0, 1.9, face) for face in clear] + [(0, 0.9, face) for face in poor]
        return grouper.cluster(1, len(best), best)

    assert len(grouper.partners(cluster(poor=[between]), [cluster(ada), cluster(bob)], 3)) == 2
    assert grouper.partners(cluster(ada[:1], [between] * 7), [cluster(bob)], 2) == []
    assert len(grouper.partners(cluster([between] * 7 + ada[:1]), [cluster(bob)], 2)) == 1, "clear ones would"
    assert grouper.partners(cluster(poor=ada), [cluster(poor=ada)], 2) == []


@storage
def test_naming_a_group_enrolls_its_best_and_most_varied_faces(sface):
    ids = keep_person(sface, 2, range(1, 5)) + [keep(sface, orl(2, 1), f"copy {n}")[0] for n in range(6)]
    (group,) = settled(sface, "/groups")
    assert correct(sface, ids[3], None)["group_id"] is None
    keep_person(sface, 2, [4])
    assert by_id(sface, "group_id", ids[3:4]) == [None], "it stays apart"

    route = f"/groups/{group['id']}/enroll"
    problem(sface.post(route, json={}), 422, "name_or_id")
    enroll(sface, 3, name="Bob")
    assert problem(sface.post(route, json={"name": "Bob"}), 422, "enrollment_refused")["errors"]
    reply = sface.post(route, json={"name": "Ada", "external_id": "7"})
    assert (reply.status_code, reply.json()["person"]["samples"], named(sface, orl(2, 9))) == (201, 3, "Ada")
    assert (by_id(sface, "name", ids), by_id(sface, "confirmed", ids).count(True)) == (["Ada"] * 10, 9)
    assert settled(sface, "/groups") == []
    problem(sface.post(route, json={"name": "Ada"}), 404, "group_not_found")


@storage
def test_a_face_that_its_groups_enrollment_refuses_is_not_confirmed(sface):
    ids = keep_person(sface, 2, range(1, 5)) + keep_person(sface, 30, [1])
    (group,) = settled(sface, "/groups")
    with services_of(sface).within().gallery.store.write() as contents:
        contents.groups.restore(group["id"], [contents.sightings.get(ids[-1]).key])
    reply = sface.post(f"/groups/{group['id']}/enroll", json={"name": "Ada"}).json()
    assert (reply["warnings"][0]["code"], by_id(sface, "name", ids)) == ("photos_disagree", ["Ada"] * 4 + [None])


def kept_centrally(faces, rows):
    """The id of each photo's middle face, with its person."""
    found = {}
    for row in rows:
        reply = faces.recognize(row.path, keep=True, source=row.path.name)
        middle = complex(reply.image.width, reply.image.height) / 2
        offsets = {
            f.sighting_id: abs(complex(f.box.x + f.box.width / 2, f.box.y + f.box.height / 2) - middle)
            for f in reply.faces
        }
        found |= {min(offsets, key=offsets.get): row.person} if offsets else {}
    faces.sightings.wait()
    return found


def pairs(keys):
    return sum(math.comb(count, 2) for count in Counter(keys).values())


@pytest.mark.parametrize(("features", "precision", "recall"), [("sface", 0.995, 0.95), ("descriptor", 0.98, 0.25)])
def test_lfw(tmp_path, data_sets, model_dir, features, precision, recall):
    rows = [row for row in read_manifest(data_sets / "lfw" / "manifest.csv") if row.role != "train"]
    with MarkovFace(data_dir=tmp_path, features=features, model_dir=model_dir) as faces:
        persons = kept_centrally(faces, rows)
        placed = [
            (one.group_id, persons[one.id]) for one in faces.sightings.list() if one.group_id and one.id in persons
        ]
        assert pairs(placed) >= precision * pairs(group for group, _ in placed)
        assert pairs(placed) >= recall * pairs(row.person for row in rows)


def test_lfw_searched_by_photo_and_named_afterwards(tmp_path, data_sets, model_dir):
    rows = read_manifest(data_sets / "lfw" / "manifest.csv")
    gallery, probes, strangers = ([r for r in rows if r.role == role] for role in ("gallery", "probe", "stranger"))
    with MarkovFace(data_dir=tmp_path, features="sface", model_dir=model_dir) as faces:
        persons = kept_centrally(faces, probes + strangers[:700])

        def found(row, rate=None):
            return [
                persons.get(one.id)
                for one in faces.sightings.search(row.path, select="central", false_match_rate=rate).items
            ]

        assert sum(found(row).count(row.person) for row in gallery[::5]) >= 0.9 * len(probes)
        assert sum(bool(found(row, 0.03)) for row in strangers[700:]) <= 0.03 * 300
        for row in gallery:
            with suppress(RefusedError):  # a few are turned too far
                faces.enroll(row.person, [row.path], select="central", force=True)
        faces.sightings.wait()
        names = [(one.match.name, persons[one.id]) for one in faces.sightings.list(named=True) if one.id in persons]
    assert sum(name == person for name, person in names) >= max(0.95 * len(probes), len(names) - 1)


@pytest.mark.parametrize("features", ["sface", "descriptor"])
def test_strangers_of_every_age_form_no_large_group(tmp_path, data_sets, model_dir, features):
    with MarkovFace(data_dir=tmp_path, features=features, model_dir=model_dir) as faces:
        assert len(kept_centrally(faces, read_manifest(data_sets / "utk" / "manifest.csv"))) > 950
        assert max((group.size for group in faces.groups.list()), default=0) <= 5


@storage
def test_a_user_merges_groups_unless_they_were_in_view_together(sface):
    def merge(first, second):
        return sface.post(f"/groups/{first}/merge", json={"group_id": second})

    ada, bob = keep_person(sface, 2, [1, 2, 3]), keep_person(sface, 3, [1, 2])
    cy = keep_person(sface, 5, [1, 2]) + keep(sface, group_photo(orl(5, 3), orl(3, 3), zooms=[2, 1.5]))
    first, second, third = by_id(sface, "group_id", [ada[0], bob[0], cy[0]])
    problem(merge(second, third), 409, "seen_together")
    problem(merge(first, "0" * 16), 404, "group_not_found")
    for _ in range(2):
        merged = merge(second, first).json()
        assert (merged["id"], merged["size"]) == (first, 6)
    assert by_id(sface, "group_id", ada + bob + cy) == [first] * 5 + [third] * 3 + [first]
