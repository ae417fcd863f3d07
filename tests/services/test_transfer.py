"""`markovface export` and `import`."""

import io
import stat

import pytest

from markovface.core.domain import quietly
from markovface.core.errors import InputError
from markovface.services import transfer
from tests.conftest import serving
from tests.faces import detected_points, enroll, face, named, orl, points_file, send_enroll
from tests.server import run

pytestmark = pytest.mark.storage


def everything(client):
    persons = [client.get(f"/persons/{person['id']}").json() for person in client.get("/persons").json()["items"]]
    return [(p, [client.get(f"/persons/{p['id']}/samples/{s['id']}").json() for s in p["samples"]]) for p in persons]


def exported(client):
    services, file = client.app_state["runtime"].services, io.BytesIO()
    transfer.export(services.database, services.persons.everybody(), file, quietly)
    return file.getvalue()


def imported(client, folder, data, merge=False):
    services = client.app_state["runtime"].services
    (folder / "faces.jsonl").write_bytes(data)
    return transfer.import_(services.database, services.gallery, folder / "faces.jsonl", quietly, merge=merge)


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
        assert face(new, orl(2, 6)) == face(old, orl(2, 6))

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
        (lambda lines: lines[1:], "not an export"),
        (lambda lines: [*lines[:3], lines[3].replace(b'"points"', b'"p"'), *lines[4:]], "Person 3 is damaged"),
        (lambda lines: [*lines[:3], lines[3].replace(b'"image":"_9j_', b'"image":"AAAA'), *lines[4:]], "person 3"),
    ],
)
def test_a_damaged_file_imports_nobody(office, client, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        imported(client, tmp_path, b"\n".join(spoil(exported(office).splitlines())))
    assert client.get("/persons").json()["total"] == 0
