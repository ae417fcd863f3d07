"""`markovface export` and `import`."""

import io
import json
import stat

import pytest

from markovface.core.domain import quietly
from markovface.core.errors import InputError
from markovface.services import transfer
from tests.conftest import serving
from tests.faces import detected_points, enroll, face, made, named, orl, points_file, send_enroll, services_of
from tests.server import run

pytestmark = pytest.mark.storage


def everything(client):
    persons = [client.get(f"/persons/{person['id']}").json() for person in client.get("/persons").json()["items"]]
    return [(p, [client.get(f"/persons/{p['id']}/samples/{s['id']}").json() for s in p["samples"]]) for p in persons]


def exported(client, collection="default", wanted=()):
    transfer.export(services_of(client).database, collection, wanted, file := io.BytesIO(), quietly)
    return file.getvalue()


def imported(client, folder, data, merge=False, collection="default"):
    (folder / "faces.jsonl").write_bytes(data)
    return transfer.import_(services_of(client), collection, folder / "faces.jsonl", quietly, merge=merge)


def with_sample(**changes):
    def spoil(lines):
        (person := json.loads(lines[3]))["samples"][0].update(changes)
        return [*lines[:3], json.dumps(person).encode() + b"\n", *lines[4:]]

    return spoil


def test_a_collection_arrives_with_its_settings_ids_metadata_and_namesakes(client, tmp_path):
    made(client, "/collections", name="north", false_match_rate=0.02, min_face=30)
    enroll(client, 5, [1], name="somebody else")
    first = enroll(client, 2, [1, 2], name="A", external_id="007", metadata='{"team": ["é"]}', collection="north")
    enroll(client, 3, [1], name="Ada", collection="north")
    client.patch(f"/persons/{first['person']['id']}?collection=north", json={"name": "Ada"}).raise_for_status()
    data = exported(client, "north")
    assert (b'"version":2' in data, b"somebody else" in data, b'"version":1' in exported(client)) == (True, False, True)
    assert exported(client, "north", ["007"]).endswith(b'{"persons":1}\n')
    assert exported(client, "north", ["Ada"]) == data

    assert imported(client, tmp_path, data, collection="south") == transfer.Imported(
        2, 3, note="The collection was made."
    )
    assert exported(client, "south") == data
    assert imported(client, tmp_path, data, collection="south") == transfer.Imported()
    client.delete(f"/persons/{first['person']['id']}?collection=north").raise_for_status()
    assert [named(client, orl(2, 1), collection=name) for name in ("north", "south")] == [None, "Ada"]


def test_an_external_id_that_is_taken_is_not_merged_unasked(client, tmp_path):
    made(client, "/collections", name="north")
    enroll(client, 2, [1], external_id="7", metadata='{"a": 1}', collection="north")
    enroll(client, 2, [2], external_id="7", name="another name")
    assert "external id" in imported(client, tmp_path, exported(client, "north")).refused[0]
    assert imported(client, tmp_path, exported(client, "north"), merge=True) == transfer.Imported(0, 1)
    assert [(p["name"], p["metadata"]) for p in client.get("/persons").json()["items"]] == [("another name", {"a": 1})]


def test_an_untouched_collection_takes_the_files_settings(client, tmp_path):
    made(client, "/collections", name="north", false_match_rate=1e-5)
    made(client, "/collections", name="south", min_face=50)
    assert "keeps its own" in imported(client, tmp_path, exported(client, "north"), collection="south").note
    imported(client, tmp_path, exported(client, "north"))
    assert [one["false_match_rate"] for one in client.get("/collections").json()["items"]] == [1e-5, 1e-5, None]


def test_everybody_arrives_whole_and_only_once(tmp_path):
    """The source is always SQLite, so with --postgres this is the move to PostgreSQL."""
    source, file = {"data_dir": tmp_path / "old", "database_url": ""}, tmp_path / "faces.jsonl"
    with serving(tmp_path / "old", database_url=None) as old, serving(tmp_path) as new:
        enroll(old, 2, name="Zoë \u2028 李")
        labels = [("a.json", points_file(detected_points(old, orl(3, 1))[[31, 36]].tolist()))]
        send_enroll(old, "labelled", [("a.pgm", orl(3, 1))], labels).raise_for_status()
        old.post("/api/v1/recognition/subjects", json={"subject": "no photos yet"}).raise_for_status()

        assert run("export", file, **source).stdout == "Persons exported: 3.\n"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert run("import", file, data_dir=tmp_path).stdout == "Persons added: 3. Samples added: 6.\n"
        assert imported(new, tmp_path, file.read_bytes()) == transfer.Imported(0, 0)
        assert everything(new) == everything(old)
        assert named(new, orl(2, 6)) == "Zoë \u2028 李"
        exactly = {"false_match_rate": 1e-200}  # at which pgvector reads every vector too, and needs no margin
        assert face(new, orl(2, 6), **exactly) == face(old, orl(2, 6), **exactly)

    assert "not overwritten" in run("export", file, **source).stderr
    assert run("export", tmp_path / "one", "--person", "labelled", **source).stdout == "Persons exported: 1.\n"
    assert run("export", tmp_path / "none", "--person", "nobody", **source).returncode == 1
    assert not list(tmp_path.glob("*none*"))


def test_a_namesake_is_not_merged_unasked_and_features_may_differ(client, tmp_path):
    enroll(client, 2, [1, 2])
    enroll(client, 3)
    with serving(tmp_path / "other", features="lda") as other:
        enroll(other, 2, [2, 3])
        result = imported(other, tmp_path, exported(client))
        assert (result.persons, result.samples, [line[:3] for line in result.refused]) == (1, 5, ["s2:"])
        assert named(other, orl(3, 1)) == "s3"
        assert imported(other, tmp_path, exported(client), merge=True) == transfer.Imported(0, 1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:5], lines[5][:999]], "cut short"),
        (lambda lines: lines[:3] + lines[4:], "missing"),
        (with_sample(points=[[0, 0]] * 76), "not those of a face"),
        (with_sample(points=[[n % 2 * 90, n % 3 * 40] for n in range(76)]), "not those of a face"),
        (with_sample(points=[[1e300, n] for n in range(76)]), "Person 3 is damaged"),
        (with_sample(created_at="0001-01-01T00:00:00+05:00"), "Person 3 is damaged"),
        (lambda lines: lines[1:], "not an export"),
        (lambda lines: [*lines[:3], lines[3].replace(b'"points"', b'"p"'), *lines[4:]], "Person 3 is damaged"),
        (lambda lines: [*lines[:3], lines[3].replace(b'"image":"_9j_', b'"image":"AAAA'), *lines[4:]], "person 3"),
    ],
)
def test_a_damaged_file_imports_nobody(office, client, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        imported(client, tmp_path, b"\n".join(spoil(exported(office).splitlines())))
    assert client.get("/persons").json()["total"] == 0
