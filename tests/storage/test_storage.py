"""Restarts, migrations, rebuilds and upgrades."""

import shutil
import stat
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from markovface.core.domain import FeatureKind
from markovface.core.errors import SetupError
from markovface.core.settings import Settings
from markovface.services.rebuild import rebuild
from markovface.services.wiring import open_storage
from markovface.storage.database import Database
from markovface.storage.sqlite import FILE_NAME
from markovface.storage.tables import metadata
from markovface.vision.models import ModelStore, file_hash
from tests import databases
from tests.conftest import serving
from tests.databases import engine, sql, storage
from tests.faces import enroll, face, named, orl, problem
from tests.server import run

pytestmark = pytest.mark.storage


def switch(folder, kind, progress=lambda items, _: items, **settings):
    with open_storage(Settings(**storage(folder), **settings)) as (database, engines):
        return rebuild(database, engines, FeatureKind(kind), progress)


def test_the_migrations_make_the_declared_schema(tmp_path):
    Database(Settings(**storage(tmp_path))).close()
    with (database := engine(tmp_path)).connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), metadata)
    database.dispose()

    def is_meant(difference):
        """On SQLite a write-once table can hold blank rows, and no index holds a name."""
        if isinstance(difference, list):
            return all(d[0] == "modify_nullable" and metadata.tables[d[2]].info.get("write_once") for d in difference)
        return difference[0] == "add_index" and "folded" in difference[1].columns

    assert [one for one in differences if databases.cluster or not is_meant(one)] == []


@pytest.mark.sqlite
def test_the_data_folder_is_private_and_a_probe_leaves_nothing_in_it(tmp_path):
    folder = tmp_path / "100% new?" / "data"
    with serving(folder) as client:
        enroll(client, 2)
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        before = {path: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}
        assert named(client, orl(2, 6)) == "s2"
        assert {path: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")} == before


def test_a_restart_changes_no_answer(tmp_path):
    with serving(tmp_path, features="lda") as client:
        enroll(client, 2)
        enroll(client, 3)
        before = face(client, orl(2, 6), mode="paper", explain=True)
    with serving(tmp_path) as client:
        assert face(client, orl(2, 6), mode="paper", explain=True) == before


def test_other_features_stop_the_start_and_name_the_way(tmp_path):
    with serving(tmp_path) as client:
        enroll(client, 2, [1])
    with pytest.raises(SetupError, match="markovface rebuild --features pca"), serving(tmp_path, features="pca"):
        pass


@pytest.mark.sqlite
def test_a_newer_or_foreign_file_is_left_alone(tmp_path):
    Database(Settings(data_dir=tmp_path)).close()
    sql(tmp_path, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer markovface"):
        Database(Settings(data_dir=tmp_path))
    (tmp_path / FILE_NAME).write_text("not a database, but somebody's notes")
    with pytest.raises(SetupError, match="Cannot open"):
        Database(Settings(data_dir=tmp_path))
    assert (tmp_path / FILE_NAME).read_text().endswith("notes")


def test_a_rebuild_equals_a_fresh_enrollment_and_can_go_back(client, tmp_path):
    def distances(service):
        return [(c["name"], c["distance"]) for c in face(service, orl(2, 6), mode="paper")["candidates"]]

    with serving(tmp_path / "fresh", features="pca") as fresh:
        for service in (client, fresh):
            enroll(service, 2)
            enroll(service, 3)
        before = distances(client)
        assert switch(tmp_path, "pca") == 2
        assert distances(client) == distances(fresh) != before
    switch(tmp_path, "descriptor")
    assert distances(client) == before


def test_writes_during_a_rebuild_are_kept_and_the_old_features_are_served_until_its_end(client, tmp_path):
    ids = {person: enroll(client, person, [1, 2])["person"]["id"] for person in (2, 3, 4)}
    before = face(client, orl(2, 6), mode="bottom_up")["candidates"][0]["distance"]

    def meanwhile(persons, _):
        yield persons[0]
        assert face(client, orl(2, 6), mode="bottom_up")["candidates"][0]["distance"] == before
        enroll(client, 2, [3])
        enroll(client, 5)
        client.delete(f"/persons/{ids[3]}")
        yield from persons[1:]

    switch(tmp_path, "lda", meanwhile)
    rows = sql(tmp_path, "SELECT name, substr(tag, 1, 3), samples FROM derived JOIN details USING (person) ORDER BY 1")
    assert rows == [("s2", "lda", 3), ("s4", "lda", 2), ("s5", "lda", 5)]
    assert face(client, orl(5, 6))["candidates"][0]["name"] == "s5"


def test_an_interrupted_rebuild_changes_nothing_and_resumes(client, tmp_path):
    enroll(client, 2)
    enroll(client, 3)
    enroll(client, 4)
    before = face(client, orl(2, 6))

    def interrupted(persons, _):
        yield persons[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        switch(tmp_path, "lda", interrupted, threads=1)
    assert face(client, orl(2, 6)) == before
    assert switch(tmp_path, "lda") == 1


def other_models(store, folder, **manifest):
    """A copy of the shipped ones whose vectors point the other way."""
    shutil.copytree(store.folder, folder)
    embedder = store.embedder(FeatureKind.DESCRIPTOR)
    changed = replace(embedder, metric=replace(embedder.metric, basis=-embedder.metric.basis))
    (folder / "descriptor.npz").write_bytes(changed.to_bytes())
    with pytest.raises(SetupError, match="does not match the hash"):
        ModelStore.open(folder).embedder(FeatureKind.DESCRIPTOR)
    hashes = store.manifest.sha256 | {"descriptor.npz": file_hash(folder / "descriptor.npz")}
    store.manifest.model_copy(update={"sha256": hashes, **manifest}).write(folder)
    return folder


def test_new_models_are_adopted_at_start_without_enrolling_again(client, tmp_path, store):
    enroll(client, 2)
    with serving(tmp_path, trained_models=other_models(store, tmp_path / "newer")) as upgraded:
        assert named(upgraded, orl(2, 6)) == "s2"
    stale = client.post("/recognize", files={"image": orl(2, 6)})
    problem(stale, 503, "models_changed")
    assert stale.headers["retry-after"]
    assert client.get("/readyz").status_code == 503


def test_a_command_with_other_models_leaves_the_running_service_alone(client, tmp_path, store):
    enroll(client, 2)
    (tmp_path / "probe.pgm").write_bytes(orl(2, 6))
    done = run(
        "recognize", tmp_path / "probe.pgm", data_dir=tmp_path, trained_models=other_models(store, tmp_path / "other")
    )
    assert (done.returncode, "markovface rebuild" in done.stderr) == (1, True)
    assert named(client, orl(2, 6)) == "s2"


@pytest.mark.parametrize(("column", "cause"), [("release", "Upgrade to open it"), ("models_release", "are older")])
def test_nothing_rebuilds_back_to_an_older_releases_models(client, tmp_path, store, column, cause):
    enroll(client, 2)
    sql(tmp_path, f"UPDATE state SET {column} = '0.10.0'")
    older = other_models(store, tmp_path / "older")
    with pytest.raises(SetupError, match=cause), serving(tmp_path, trained_models=older):
        pass
    with pytest.raises(SetupError, match=cause):
        switch(tmp_path, "descriptor", trained_models=older)
    assert named(client, orl(2, 6)) == "s2"
