"""An erasure leaves no byte in an SQLite database, and is finished whatever gets in its way."""

import gc
import re
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest
from sqlalchemy import DateTime, LargeBinary, String

from markovface import MarkovFace
from markovface.core.arrays import Model
from markovface.core.domain import Details, Quality, Sample, StoredFace, quietly
from markovface.core.settings import Settings
from markovface.pipeline.index import Entry
from markovface.services import collections, erasure
from markovface.services.binding import upgrade
from markovface.services.erasure import Erasure
from markovface.services.wiring import open_storage
from markovface.storage.database import Database, Store
from markovface.storage.sqlite import FILE_NAME
from markovface.storage.tables import metadata
from tests.conftest import eventually, serving
from tests.databases import count, sql, storage
from tests.faces import enroll, made, named, no_face, orl, problem, services_of
from tests.sightings import keep

pytestmark = pytest.mark.storage


def on_disk(folder, traces):
    data = b"".join(path.read_bytes() for path in folder.glob(f"{FILE_NAME}*"))
    return [trace for trace in traces if (trace.encode() if isinstance(trace, str) else trace) in data]


def in_memory(name):
    return any(type(one) is Entry and one.name == name for one in gc.get_objects())


@contextmanager
def reader(folder):
    """Such as a backup."""
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM state").fetchall()
        yield


@pytest.mark.sqlite
@pytest.mark.parametrize("what", ["person", "collection"])
def test_no_byte_stays_in_the_file_its_free_pages_or_its_log(client, tmp_path, what):
    enroll(client, 3, [1])
    made(client, "/collections", name="Marylebone")
    details = {"name": "Ada Lovelace", "external_id": "payroll-1815", "metadata": '{"note": "analytical"}'}
    enrolled = enroll(client, 2, collection="Marylebone", **details)
    joined = "samples JOIN derived USING (person) JOIN contributions ON sample = samples.key"
    blobs = sql(tmp_path, f"SELECT image, points, templates, model, data FROM {joined} WHERE person = 2")[0]
    traces = ["Ada Lovelace", "ada lovelace", "payroll-1815", "analytical", *(blob[900:912] for blob in blobs)]
    traces += [enrolled["person"]["id"], enrolled["samples"][0]["id"]]
    route = f"/persons/{enrolled['person']['id']}?collection=Marylebone"
    assert named(client, orl(2, 6), collection="Marylebone") == "Ada Lovelace"
    if what == "collection":
        client.headers["x-api-key"] = made(client, "/keys", role="manage")["key"]
        made(client, "/keys", role="recognize", collection="Marylebone", label="Babbage's door")
        route, traces = "/collections/Marylebone", [*traces, "Marylebone", "Babbage"]
    assert on_disk(tmp_path, traces) == traces
    assert client.delete(route).status_code == 204
    assert (on_disk(tmp_path, traces), in_memory("Ada Lovelace"), named(client, orl(3, 1))) == ([], False, "s3")


@pytest.mark.sqlite
@pytest.mark.parametrize("how", ["one", "source", "person", "collection", "keep_days", "new version"])
def test_nor_of_a_sighting(client, tmp_path, monkeypatch, how):
    monkeypatch.setattr(erasure, "_BATCH", 1)
    made(client, "/collections", name="north")
    north, when = {"collection": "north"}, {"seen_at": "2001-02-03T04:05:06Z"}
    person = enroll(client, 2, **north)["person"]["id"]
    (own,) = keep(client, orl(2, 6), "ada-at-the-beach.jpg", stamp="1", **when, **north)
    stays = keep(client, orl(3, 1), "stays.jpg", **{} if how == "collection" else north)
    client.post("/sightings/search", files={"image": orl(2, 6)}, params=north).raise_for_status()
    joined = "sighting_crops JOIN sighting_features USING (sighting) JOIN sighting_details USING (sighting)"
    blobs = sql(tmp_path, f"SELECT image, points, vector, look, origin, measures FROM {joined} WHERE sighting = 1")[0]
    traces = [own, "ada-at-the-beach", "2001-02-03", blobs[0][900:912], *(blob[40:60] for blob in blobs[1:])]
    assert on_disk(tmp_path, traces) == traces
    {
        "one": lambda: client.delete(f"/sightings/{own}", params=north),
        "source": lambda: client.delete("/sightings", params=north | {"source": "ada-at-the-beach.jpg"}),
        "person": lambda: client.delete(f"/persons/{person}", params=north),
        "collection": lambda: client.delete("/collections/north"),
        "keep_days": lambda: client.patch("/collections/north", json={"keep_days": 30}),
        "new version": lambda: keep(client, no_face(), "ada-at-the-beach.jpg", stamp="2", **north),
    }[how]()
    assert (on_disk(tmp_path, traces), on_disk(tmp_path, stays)) == ([], stays)
    held = [one.index for one in services_of(client)._indexes._held.values()]
    assert 1 not in [key for index in held for keys, _ in index.blocks for key in keys], "nor in memory"


@pytest.mark.sqlite
def test_nor_of_what_a_change_replaced(client, tmp_path):
    person = made(client, "/persons", name="Ada Byron", external_id="old-1815", metadata={"note": "former"})
    client.patch(f"/persons/{person['id']}", json={"name": "Ada King", "external_id": None, "metadata": {}})
    assert on_disk(tmp_path, ["Byron", "byron", "old-1815", "former", "King"]) == ["King"]


@pytest.mark.sqlite
def test_nor_of_the_copies_that_sqlite_makes_when_it_balances_its_pages(tmp_path):
    """Without the write-once tables' triggers, dozens of these rows survive `secure_delete`."""
    database, rng, living, erased = Database(Settings(data_dir=tmp_path)), np.random.default_rng(0), [], set()

    def marks(count):
        return [f"mark{rng.bytes(14).hex()}" for _ in range(count)]

    for turn in range(3):
        with Store(database, "default").write() as contents:
            for _ in range(800):
                name, external_id, note, person_id, filename = own = marks(5)
                person = contents.persons.add(Details(name, external_id, {note: "x" * rng.integers(200)}), person_id)
                stored = StoredFace(bytes(int(rng.integers(300))), np.zeros((2, 2)), np.zeros(2, bool))
                (key,) = contents.samples.change(
                    person, [], [Sample(person_id, filename, filename, stored, person.created_at)]
                )
                contents.features.add_contribution(key, "tag", Quality(1, (filename,)), Model())
                living.append((person, own))
            for person, own in (living[i] for i in rng.integers(len(living), size=200)):
                erased.update(own[:3])
                own[:3] = name, external_id, note = marks(3)
                contents.persons.describe(person, Details(name, external_id, {note: "x" * rng.integers(400)}))
            for _ in range(600):
                person, own = living.pop(rng.integers(len(living)))
                contents.persons.remove([person.key])
                erased.update(own)
        if turn == 1:
            with closing(sqlite3.connect(tmp_path / FILE_NAME)) as operator:
                operator.execute("VACUUM")
    assert database.scrub(1)
    found = set(re.findall(r"mark[0-9a-f]{28}", (tmp_path / FILE_NAME).read_text("latin-1")))
    database.close()
    assert len(found & erased) == 0
    assert found == {mark for _, own in living for mark in own}


@pytest.mark.sqlite
def test_whatever_may_be_personal_is_in_a_write_once_table_and_in_no_index(tmp_path):
    """A later table or column that breaks the rule fails here."""
    Database(Settings(data_dir=tmp_path)).close()
    triggers = {name for (name,) in sql(tmp_path, "SELECT name FROM sqlite_master WHERE type = 'trigger'")}
    for table in (table for table in metadata.tables.values() if table.name != "state"):
        personal = {c.name for c in table.c if isinstance(c.type, String | LargeBinary | DateTime)} - {"tag"}
        indexed = sql(tmp_path, f"SELECT i.name FROM pragma_index_list('{table.name}') l, pragma_index_info(l.name) i")
        assert not personal & {name for (name,) in indexed}
        assert not personal or {f"blank_{table.name}", f"keep_{table.name}"} <= triggers
    with pytest.raises(Exception, match="write-once"):
        sql(tmp_path, "UPDATE collection_names SET name = 'a longer one'")


@pytest.mark.sqlite
def test_a_reader_only_delays_it(client, tmp_path):
    route = f"/persons/{enroll(client, 2, [1], name='Ada Lovelace')['person']['id']}"

    def is_pending():
        return "erasure_pending" in client.get("/info").text

    with reader(tmp_path):
        assert client.delete(route).status_code == 202
        problem(client.get(route), 404, "person_not_found")
        enroll(client, 3, [1])
        assert (is_pending(), named(client, orl(2, 1)), on_disk(tmp_path, ["Lovelace"])) == (True, None, ["Lovelace"])
    eventually(lambda: not is_pending())
    assert on_disk(tmp_path, ["Lovelace"]) == []


@pytest.mark.sqlite
def test_the_library_finishes_one_too_if_need_be_when_it_is_next_opened(tmp_path):
    with MarkovFace(data_dir=tmp_path) as faces:
        first, second = (faces.create_person(name) for name in ("Lovelace", "Babbage"))
        with reader(tmp_path):
            assert faces.erase(first.id) is False
        eventually(lambda: not on_disk(tmp_path, ["Lovelace"]))
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as keeps_the_log:
            keeps_the_log.execute("SELECT * FROM state").fetchall()
            with reader(tmp_path):
                assert faces.erase(second.id) is False
                faces.close()
            assert on_disk(tmp_path, ["Babbage"])
            with MarkovFace(data_dir=tmp_path):
                assert not on_disk(tmp_path, ["Babbage"])


def test_a_large_collection_is_gone_at_once_and_another_process_finishes_it(tmp_path, monkeypatch):
    monkeypatch.setattr(erasure, "_BATCH", 2)
    monkeypatch.setattr(collections, "_ERASURE_SECONDS", -1)
    with MarkovFace(**storage(tmp_path)) as faces:
        faces.collections.create("north")
        for person in (2, 3, 4):
            faces.within("north").enroll(f"s{person}", [orl(person, 1), orl(person, 2)])
        faces.enroll("stays", orl(5, 1))
        assert faces.collections.erase("north") is False
        assert [collection.name for collection in faces.collections.list()] == ["default"]
        assert faces.erase(faces.create_person("meanwhile").id) is True
    assert count(tmp_path, "persons") > 1
    with serving(tmp_path) as client:
        eventually(lambda: "erasure_pending" not in client.get("/info").text)
    tables = ("collections", "persons", "details", "samples", "contributions", "derived")
    assert {count(tmp_path, table) for table in tables} == {1}


def test_an_idle_replica_forgets_an_erased_collection(client, tmp_path):
    made(client, "/collections", name="north")
    enroll(client, 2, [1], name="Ada of the north", collection="north")
    with serving(tmp_path) as other:
        assert named(other, orl(2, 1), collection="north") == "Ada of the north"
        client.delete("/collections/north").raise_for_status()
        eventually(lambda: not in_memory("Ada of the north"))


def test_a_new_database_has_no_erasure_pending(tmp_path):
    with open_storage(Settings(**storage(tmp_path))) as (database, engines):
        upgrade(database, engines, None, quietly)
        assert not Erasure(database).is_pending()
