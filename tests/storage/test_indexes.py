"""One suite for the index in memory and that in pgvector, on synthetic vectors. `--pgvector` chooses the second."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from markovface import MarkovFace
from markovface.core.arrays import Model, half_precision, unit_rows
from markovface.core.domain import CollectionSettings, Details, FeatureKind, Upload, quietly
from markovface.core.settings import Settings
from markovface.pipeline.index import MemoryIndex
from markovface.pipeline.learning import Trained
from markovface.pipeline.search import Query, search
from markovface.services import wiring
from markovface.services.engines import Engines
from markovface.services.faces import Photo
from markovface.services.large_collections import index_large
from markovface.services.rebuild import rebuild
from markovface.services.wiring import open_services
from markovface.storage import vector_index
from markovface.storage.vector_builder import VectorBuilder
from markovface.vision.matching.records import PersonFeatures
from tests import databases
from tests.conftest import eventually, serving
from tests.databases import sql, storage
from tests.faces import enroll, face, made, named, orl, services_of

pytestmark = pytest.mark.storage
SIZE = 2000


class Crowd:
    """A database of `sface` vectors. Every person and every probe has the traits of one real face."""

    def __init__(self, services):
        self.services, self.rng = services, np.random.default_rng(0)
        self.real = services.within().recognition.detect(Photo(Upload("a", orl(2, 1)))).faces[0].features

    def vectors(self, *shape):
        return half_precision(unit_rows(self.rng.standard_normal((*shape, 128))))

    def add(self, collection, templates):
        """(persons, templates each, d). Returns the persons."""
        store, added = self.services.within(collection).gallery.store, []
        for start in range(0, len(templates), 50):
            with store.write() as contents:
                for rows in templates[start : start + 50]:
                    added.append(person := contents.persons.add(Details("somebody")))
                    contents.persons.samples_changed(person, 1)
                    features = PersonFeatures(rows, self.real.traits, self.real.look, 0, 1)
                    contents.features.add_person(person, contents.status.tag, Trained(None, features, Model()))
        return [replace(person, samples=1) for person in added]

    def collection(self, name, templates):
        self.services.collections.create(name, CollectionSettings())
        added = self.add(name, templates)
        self.index_all()
        return added

    def index_all(self):
        index_large(self.services.database, self.services.engines, FeatureKind.SFACE, wait=True)

    def now(self, collection):
        return self.services.within(collection).gallery.snapshot()

    def search(self, collection, vector, query=None, rate=0.001, index=None):
        now = self.now(collection)
        return search(
            replace(self.real, vector=vector), index or now.index, now.engine.recognizer.scorer, query or Query(), rate
        )


@pytest.fixture(scope="module")
def crowd(tmp_path_factory, model_dir):
    """`many` has SIZE persons."""
    with open_services(
        Settings(**storage(tmp_path_factory.mktemp("crowd")), features="sface", model_dir=model_dir)
    ) as services:
        crowd = Crowd(services)
        crowd.templates = crowd.vectors(SIZE, 1)
        crowd.persons = crowd.collection("many", crowd.templates)
        assert isinstance(crowd.now("many").index, MemoryIndex) != bool(
            databases.cluster and databases.cluster.settings
        )
        yield crowd


@pytest.fixture
def poor_walks(crowd, monkeypatch):
    """So narrow that they miss as many neighbours as a first walk does among a million persons."""
    monkeypatch.setattr(vector_index, "_BREADTHS", (10,))
    crowd.services.collections.configure("many", {})  # so that the index is made anew


def test_the_right_person_is_first_however_faint_the_likeness(crowd, poor_walks):
    cosines = np.linspace(0.4, 0.9, 200)[:, None]
    probes = unit_rows(cosines * crowd.templates[:200, 0] + np.sqrt(1 - cosines**2) * crowd.vectors(200))
    exact = np.linalg.norm(probes[:, None] - crowd.templates[None, :, 0], axis=2)
    found = [crowd.search("many", probe) for probe in probes]
    assert [one.entries[0].id for one in found] == [crowd.persons[i].id for i in exact.argmin(axis=1)]
    assert [one.distances[0] for one in found] == pytest.approx(exact.min(axis=1), abs=1e-6)


def test_approximate_neighbours_name_no_stranger_whom_exact_ones_would_not(crowd, poor_walks):
    """Each stranger is tried at the very rate that exact search just refuses them at."""
    everybody = MemoryIndex(crowd.now("many").index.nearest(crowd.templates[0, 0], SIZE).entries)
    scorer, named = crowd.now("many").engine.recognizer.scorer, 0
    assert len(everybody) == SIZE

    def stranger_rate(shortlist):
        return ndtr(-scorer.significance(shortlist.scores.values, SIZE).max())

    for stranger in unit_rows(0.3 * crowd.templates[:300, 0] + crowd.vectors(300)):
        rate = 0.99 * stranger_rate(crowd.search("many", stranger, index=everybody))
        named += stranger_rate(crowd.search("many", stranger, rate=rate)) <= rate
    assert named == 0


def test_a_small_collection_beside_a_large_one_loses_nothing(crowd):
    few = crowd.collection("few", crowd.vectors(3, 1))
    for probe in crowd.templates[:20, 0]:
        assert {entry.id for entry in crowd.search("few", probe).entries} == {person.id for person in few}


def test_persons_with_many_templates_crowd_nobody_out(crowd):
    centres = crowd.vectors(40, 1)
    templates = half_precision(centres + 0.1 * crowd.vectors(40, 60))
    persons, probe = crowd.collection("unpooled", templates), centres[7, 0]
    order = np.linalg.norm(templates - probe, axis=2).min(axis=1).argsort()
    assert [entry.id for entry in crowd.search("unpooled", probe).entries] == [persons[i].id for i in order[:10]]


def test_those_who_stay_are_found_after_most_are_erased(crowd):
    templates = crowd.vectors(250, 1)
    persons = crowd.collection("shrinking", templates)
    with crowd.services.within("shrinking").gallery.store.write() as contents:
        contents.persons.remove([person.key for person in persons[12:]])
    found = crowd.search("shrinking", templates[-1, 0], Query(top_k=20))
    assert {entry.id for entry in found.entries} == {person.id for person in persons[:12]}


@pytest.mark.pgvector
def test_writes_go_on_while_an_index_is_built_and_are_in_it(crowd, monkeypatch):
    crowd.services.collections.create("busy", CollectionSettings())
    templates, build = crowd.vectors(31, 1), VectorBuilder.build
    persons = crowd.add("busy", templates[:30])

    def with_writes(builder, dimensions):
        build(builder, dimensions)
        assert isinstance(crowd.now("busy").index, MemoryIndex)
        persons.extend(crowd.add("busy", templates[30:]))
        crowd.services.within("busy").persons.erase(persons[0].id)

    monkeypatch.setattr(VectorBuilder, "build", with_writes)
    crowd.index_all()
    assert isinstance(crowd.now("busy").index, vector_index.VectorIndex)
    found = crowd.search("busy", templates[30, 0], Query(top_k=99))
    assert (found.entries[0].id, {entry.id for entry in found.entries}) == (persons[30].id, {p.id for p in persons[1:]})


@pytest.mark.pgvector
def test_a_collection_moves_to_the_database_when_it_grows_and_its_table_follows_it(tmp_path, monkeypatch):
    def tables():
        return [
            name.split("_")[2]
            for (name,) in sql(tmp_path, "SELECT tablename FROM pg_tables WHERE tablename ~ '^vectors_'")
        ]

    monkeypatch.setattr(wiring, "_INDEXING_SECONDS", 0.1)
    with serving(tmp_path, large_collection=3) as client:
        services = services_of(client)
        made(client, "/collections", name="north")
        for person in (2, 3):
            enroll(client, person, collection="north")
        assert tables() == []
        enroll(client, 4, collection="north")
        eventually(lambda: tables() == ["descriptor"])
        assert isinstance(services.within("north").gallery.snapshot().index, vector_index.VectorIndex)
        assert (
            named(client, orl(3, 6), collection="north"),
            "large_collection" in client.get("/info?collection=north").text,
        ) == ("s3", False)
        rebuild(services.database, Engines(services.settings), FeatureKind.LDA, quietly)
        assert (tables(), face(client, orl(3, 1), collection="north")["candidates"][0]["name"]) == (["lda"], "s3")
        client.delete("/collections/north").raise_for_status()
        assert tables() == []


@pytest.mark.in_memory
def test_without_pgvector_a_large_collection_stays_in_memory_and_a_notice_says_so(tmp_path):
    with MarkovFace(**storage(tmp_path)) as faces:
        faces.enroll("s2", orl(2, 1))
    if databases.cluster:  # whether or not the server has the extension, this user may not add it
        sql(tmp_path, "CREATE ROLE plain LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO plain")
    url = storage(tmp_path).get("database_url", "").replace("faces@", "plain@")
    with serving(tmp_path, large_collection=1, database_url=url or None) as client:
        assert (named(client, orl(2, 1)), "large_collection" in client.get("/info").text) == ("s2", True)
