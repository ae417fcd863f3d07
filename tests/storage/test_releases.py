"""What released versions stored opens whole. Each release's own code, from git's history, makes the files."""

import io
import json
import os
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

import pytest

from tests import databases
from tests.conftest import lacking, serving
from tests.databases import sql
from tests.faces import detected_points, enroll, face, named, orl, points_file, send_enroll
from tests.server import run, server

pytestmark = pytest.mark.storage
FIRST, SECOND = "ddcc77d", "be5f4dc"  # schema 0001; schema 0002, export version 1 and model folder format 2


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Takes a commit, and gives its checkout and its command."""

    @cache
    def unpacked(commit):
        git = ["git", "-c", "safe.directory=*", "archive", commit]
        if (done := subprocess.run(git, cwd=Path(__file__).parents[2], capture_output=True)).returncode:
            lacking(f"the commit {commit} in git's history")
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
            archive.extractall(folder := tmp_path_factory.mktemp(commit), filter="data")
        start = f"import os, sys; os.chdir({os.fspath(folder)!r}); sys.path.insert(0, os.getcwd())"
        return folder, [sys.executable, "-c", f"{start}; from app.cli.main import main; main()"]

    return unpacked


def populate(client):
    enroll(client, 2, name="Zoë 李")
    labels = [("a.json", points_file(detected_points(client, orl(3, 1))[[31, 36]].tolist()))]
    send_enroll(client, "labelled", [("a.pgm", orl(3, 1)), ("b.pgm", orl(3, 2))], labels).raise_for_status()
    empty = enroll(client, 4, [1], name="no photos")
    client.delete(f"/persons/{empty['person']['id']}/samples/{empty['samples'][0]['id']}").raise_for_status()


def everything(client):
    """All that a release shows of its persons and samples, without what later ones add."""
    persons = [client.get(f"/persons/{person['id']}").json() for person in client.get("/persons").json()["items"]]
    for person in persons:
        person["samples"] = [client.get(f"/persons/{person['id']}/samples/{s['id']}").json() for s in person["samples"]]
    return json.loads(
        json.dumps(persons),
        object_hook=lambda fields: {k: v for k, v in fields.items() if k not in ("quality", "external_id", "metadata")},
    )


def collated_indexes(folder):
    """Those on PostgreSQL whose order depends on the C library, but for the one row of the schema's version."""
    query = (
        "SELECT indexrelid FROM pg_index JOIN pg_stat_user_tables ON relid = indrelid "
        "WHERE relname != 'alembic_version' "
        "AND (SELECT oid FROM pg_collation WHERE collname = 'default') = ANY(indcollation)"
    )
    return set(sql(folder, query)) if databases.cluster else set()


def check_whole(client, before):
    assert everything(client) == before
    assert [len(person["samples"]) for person in before] == [5, 2, 0]
    assert all(
        sample["quality"]["score"] > 0.5 for sample in client.get(f"/persons/{before[0]['id']}").json()["samples"]
    )
    assert [named(client, orl(person, 3)) for person in (2, 3, 4)] == ["Zoë 李", "labelled", None]
    assert enroll(client, 2, [6], name="Zoë 李")["person"]["samples"] == 6
    assert [(one["name"], one["persons"]) for one in client.get("/collections").json()["items"]] == [("default", 3)]
    assert [person["name"] for person in client.get("/persons", params={"search": "ZOE"}).json()["items"]] == ["Zoë 李"]
    assert client.delete(f"/api/v1/recognition/faces/{before[1]['samples'][0]['id']}").json()["subject"] == "labelled"
    assert client.delete(f"/persons/{before[0]['id']}").status_code == 204


@pytest.mark.sqlite
def test_a_database_of_the_first_release(release, tmp_path):
    with server(tmp_path, command=release(FIRST)[1]) as old:
        populate(old)
        before = everything(old)
    assert run("export", tmp_path / "faces.jsonl", data_dir=tmp_path).stdout == "Persons exported: 3.\n"
    assert sql(tmp_path, "SELECT * FROM alembic_version") == [("0001",)]
    with serving(tmp_path) as upgraded:
        check_whole(upgraded, before)
        assert "Zoë".encode() not in b"".join(path.read_bytes() for path in tmp_path.glob("*.sqlite3*"))


def test_a_database_and_an_export_of_the_second_release(release, tmp_path):
    command, file = release(SECOND)[1], tmp_path / "faces.jsonl"
    with server(tmp_path, command=command) as old:
        populate(old)
        before = everything(old)
        assert run("export", file, data_dir=tmp_path, command=command).returncode == 0
        assert run("export", tmp_path / "ours.jsonl", data_dir=tmp_path).returncode == 0
        assert (tmp_path / "ours.jsonl").read_bytes() == file.read_bytes()
        assert "markovface rebuild" in run("recognize", file, data_dir=tmp_path).stderr
        assert named(old, orl(2, 6)) == "Zoë 李", "no command has disturbed the older service"
        assert sql(tmp_path, "SELECT * FROM alembic_version") == [("0002",)]
        sorted_by_locale = collated_indexes(tmp_path)
        with serving(tmp_path) as upgraded:
            check_whole(upgraded, before)
        assert not sorted_by_locale & collated_indexes(tmp_path), "so a volume opens under another C library"
        assert old.post("/recognize", files={"image": orl(2, 6)}).json()["code"] == "models_changed"

    assert run("import", file, data_dir=tmp_path / "new").stdout == "Persons added: 3. Samples added: 7.\n"
    with serving(tmp_path / "new") as imported:
        check_whole(imported, before)


@pytest.mark.sqlite
@pytest.mark.parametrize("features", ["descriptor", "pca", "lda", "sface"])
def test_a_model_folder_of_the_second_release(release, model_dir, tmp_path, caplog, features):
    models = release(SECOND)[0] / "models_store"
    with serving(tmp_path, trained_models=models, features=features, model_dir=model_dir) as client:
        for person in (2, 3, 5):
            enroll(client, person)
        assert [named(client, orl(person, 1)) for person in (2, 3, 5, 20, 21)] == ["s2", "s3", "s5", None, None]
        assert [face(client, orl(person, 7))["candidates"][0]["name"] for person in (2, 3, 5)] == ["s2", "s3", "s5"]
    assert "only for clean photos of adults" in caplog.text
