"""The work on sightings is recorded, so it survives a crash and replicas share it. And their two indexes agree."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from markovface.core.arrays import unit_rows
from markovface.core.domain import FeatureKind
from markovface.pipeline import sighting_index
from markovface.pipeline.sighting_index import MemorySightingIndex
from markovface.services import sighting_indexes
from markovface.services.large_collections import index_large
from markovface.services.naming import Naming
from markovface.storage.vector_builder import VectorBuilder
from tests.conftest import eventually, serving
from tests.databases import sql
from tests.faces import enroll, orl, services_of
from tests.server import server
from tests.sightings import by_id, correct, keep, keep_person, settled

pytestmark = pytest.mark.storage


def copies(client, count):
    return [keep(client, orl(2, 1 + number % 5), f"copy {number}")[0] for number in range(count)]


def test_it_goes_on_after_kill_9(tmp_path):
    with server(tmp_path) as first:
        ids = copies(first, 100)
        settled(first)
        enroll(first, 2)
        assert first.get("/collections/default").json()["pending"] > 0
        eventually(lambda: sql(tmp_path, "SELECT key FROM sightings WHERE lease > 0"), pause=0)
        first.process.kill()
        first.process.wait()
    assert sql(tmp_path, "SELECT key FROM sightings WHERE pending > 0 AND person IS NULL")
    with serving(tmp_path) as second:
        assert (by_id(second, "name", ids), settled(second, "/groups")) == (["s2"] * 100, [])


def test_replicas_share_it_and_do_nothing_twice(client, tmp_path, monkeypatch):
    done, recognise = [], Naming.recognise

    def slowly(naming, key, now):
        done.append((threading.get_ident(), key))
        time.sleep(0.02)
        return recognise(naming, key, now)

    with serving(tmp_path) as other:
        with ThreadPoolExecutor(2) as pool:
            ids = [*pool.map(lambda n: keep((client, other)[n % 2], orl(2, 1 + n % 5), str(n))[0], range(100))]
        assert [group["size"] for group in settled(client, "/groups")] == [100]
        monkeypatch.setattr(Naming, "recognise", slowly)
        enroll(client, 2)
        assert by_id(other, "name", ids) == ["s2"] * 100
    threads, keys = zip(*done, strict=True)
    assert (len(set(threads)), sorted(keys)) == (2, list(range(1, 101)))


def test_what_happens_during_the_work_is_not_overwritten_by_it(client, monkeypatch):
    ids, record = keep_person(client, 2, [1, 2, 3]), Naming.record
    bob, enrolled = enroll(client, 3)["person"]["id"], threading.Event()
    settled(client)

    def interrupted(*given):
        monkeypatch.setattr(Naming, "record", record)
        enrolled.wait()
        correct(client, ids[0], bob)
        client.delete(f"/sightings/{ids[1]}").raise_for_status()
        client.delete(f"/persons/{ada['person']['id']}/samples/{ada['samples'][0]['id']}").raise_for_status()
        return record(*given)

    monkeypatch.setattr(Naming, "record", interrupted)
    ada = enroll(client, 2, [3])
    enrolled.set()
    assert [(item["id"], (item["match"] or {}).get("name")) for item in settled(client)] == [
        (ids[0], "s3"),
        (ids[2], None),
    ]


def test_it_rests_while_photos_are_computed_but_does_not_stop(client, monkeypatch):
    ids, archivist, rests = copies(client, 5), services_of(client).archivist, []
    settled(client)
    stopped, wait = archivist._repeater.stopped, archivist._repeater.stopped.wait
    monkeypatch.setattr(stopped, "wait", lambda seconds: rests.append(seconds) or wait(seconds))
    enroll(client, 3)
    settled(client)
    assert rests == []
    with client.app_state["runtime"]._photos.place(9):
        enroll(client, 2)
        assert by_id(client, "name", ids) == ["s2"] * 5
    assert len(rests) >= 5


def test_the_index_in_memory_is_exact_as_it_grows_and_shrinks(monkeypatch):
    monkeypatch.setattr(sighting_index, "_BLOCK", 16)
    rng, index = np.random.default_rng(0), MemorySightingIndex()
    keys, vectors = np.arange(1, 400, 2), unit_rows(rng.standard_normal((200, 128)))
    for part in np.split(np.arange(200), [1, 2, 70, 71, 71, 90]):
        index = index.extended(keys[part], vectors[part])
    stay = (rng.random(200) < 0.5) & (keys // 60 != 1)
    for one, living in ((index, keys > 0), (index.restricted(keys[stay]), stay)):
        assert sorted(one.nearest(vectors[0], 999)) == keys[living].tolist()
        assert [one.nearest(vector, 3)[0] for vector in vectors[living]] == keys[living].tolist()


def test_a_person_with_more_sightings_than_one_ring_gets_them_all(sface, monkeypatch):
    monkeypatch.setattr(sighting_indexes, "_FIRST_RING", 4)
    ids = copies(sface, 40) + [one for person in range(3, 12) for one in keep_person(sface, person, [1])]
    services = services_of(sface)
    index_large(services.database, services.engines, FeatureKind.SFACE, wait=True)
    found = sface.post("/sightings/search", files={"image": orl(2, 6)}).json()["items"]
    assert {item["id"] for item in found} == set(ids[:40])
    settled(sface)
    enroll(sface, 2)
    assert by_id(sface, "name", ids) == ["s2"] * 40 + [None] * 9


@pytest.mark.pgvector
def test_sightings_that_come_and_go_while_their_index_is_built_are_right_in_it(sface, tmp_path, monkeypatch):
    services, build = services_of(sface), VectorBuilder.build
    services._indexer.stop(60)
    ids = keep_person(sface, 2, [1, 2])

    def with_writes(builder, dimensions):
        build(builder, dimensions)
        ids.extend(keep_person(sface, 2, [3]))
        sface.delete(f"/sightings/{ids.pop(0)}").raise_for_status()

    monkeypatch.setattr(VectorBuilder, "build", with_writes)
    index_large(services.database, services.engines, FeatureKind.SFACE, wait=True)
    ids.extend(keep_person(sface, 2, [4, 5]))
    sface.delete(f"/sightings/{ids.pop()}").raise_for_status()
    ((table,),) = sql(tmp_path, "SELECT tablename FROM pg_tables WHERE tablename ~ '^sighting_vectors_'")
    assert sql(tmp_path, f"SELECT owner FROM {table} ORDER BY 1") == [(2,), (3,), (4,)]
    assert {item["id"] for item in sface.post("/sightings/search", files={"image": orl(2, 6)}).json()["items"]} == set(
        ids
    )
    assert ([group["size"] for group in settled(sface, "/groups")], services._indexes._held) == ([3], {})
