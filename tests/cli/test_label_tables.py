"""A folder's landmarks.csv: its rows reach the right photos, or somebody is told."""

import pytest

from markovface import InputError
from markovface.research.datasets import read_manifest
from markovface.research.evaluation.face_set import load_face_set
from markovface.vision.geometry.landmarks import LEFT_PUPIL
from tests.databases import sql
from tests.faces import detected_points, orl
from tests.server import run

EYES = "x0,y0,x1,y1"


@pytest.fixture
def folder(tmp_path):
    """Stems repeat across its persons."""
    for name, person in (("ada", 2), ("bob", 3)):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in (1, 2):
            (tmp_path / "photos" / name / f"{number}.pgm").write_bytes(orl(person, number))
    return tmp_path / "photos"


def labelled(folder):
    faces = load_face_set(folder)
    rows = [row for row in (*faces.gallery, *faces.probes) if row.labels is not None]
    return {f"{row.path.parent.name}/{row.path.stem}": row.labels[LEFT_PUPIL, 0] for row in rows}


@pytest.mark.parametrize("has_manifest", [True, False])
def test_repeated_stems_get_their_own_labels_or_a_refusal(folder, has_manifest):
    if has_manifest:
        rows = (
            f"{name}/{n}.pgm,{name},{role}" for name in ("ada", "bob") for n, role in ((1, "gallery"), (2, "probe"))
        )
        (folder / "manifest.csv").write_text("\n".join(["path,person,role", *rows]))
    (folder / "landmarks.csv").write_text(
        f"name,{EYES}\nbob\\1.pgm,31,50,60,50\nada/1,32,50,60,50\nada/2.jpg,33,50,60,50"
    )
    assert labelled(folder) == {"bob/1": 31, "ada/1": 32, "ada/2": 33}
    (folder / "landmarks.csv").write_text(f"name,{EYES}\n1,31,50,60,50")
    with pytest.raises(InputError, match=r"landmarks\.csv: It is unclear which photo the row 1 is for"):
        labelled(folder)


@pytest.mark.storage
@pytest.mark.parametrize(("header", "first"), [("", "0"), ("person", "ada")])
def test_enroll_finds_the_column_of_file_names(office, folder, tmp_path, header, first):
    eyes = ",".join(map(str, detected_points(office, orl(2, 1))[[31, 36]].ravel()))
    (folder / "ada" / "landmarks.csv").write_text(f"{header},file,{EYES}\n{first},1.pgm,{eyes}\n{first},9.pgm,{eyes}")
    done = run("enroll", folder, data_dir=tmp_path)
    assert (done.returncode, "rows that are for no photo: 1, such as 9.pgm" in done.stderr) == (0, True), done.stderr
    stored = sql(tmp_path, "SELECT name, filename, labelled FROM samples JOIN details USING (person)")
    assert [(name, filename) for name, filename, flags in stored if any(flags)] == [("ada", "1.pgm")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [("file,x0,y0,x1\n1.pgm,30,50,60", "column"), (f"file,{EYES}\nother.pgm,30,50,60,50", "No row is for any")],
)
def test_a_table_that_cannot_be_used_stops_enroll_before_it_begins(folder, tmp_path, table, cause):
    (folder / "bob" / "landmarks.csv").write_text(table)
    done = run("enroll", folder, data_dir=tmp_path)
    assert (done.returncode, "landmarks.csv" in done.stderr, cause in done.stderr) == (1, True, True), done.stderr
    assert sql(tmp_path, "SELECT * FROM persons") == []


@pytest.mark.parametrize(
    ("photos", "rows", "taken"),
    [
        (["ada/1.jpg", "bob/2.jpg"], ["carol/1.jpg", "2"], {"bob/2.jpg": 1}),
        (["ada/s1/1.jpg", "bob/2.jpg"], ["bob/s1/1.jpg", "2"], {"bob/2.jpg": 1}),
        (["1.jpg", "old/1.jpg"], ["old/1.jpg", "1.jpg"], {"old/1.jpg": 0, "1.jpg": 1}),
        (
            ["ada/1.jpg", "bob/1.jpg"],
            ["C:\\Users\\me\\bob\\1.jpg", "/home/me/ada/1.jpg"],
            {"bob/1.jpg": 0, "ada/1.jpg": 1},
        ),
        (["../elsewhere/1.jpg"], ["1"], {"../elsewhere/1.jpg": 0}),
    ],
)
def test_which_photo_a_row_is_for(folder, photos, rows, taken):
    paths = {(folder / photo).resolve(): photo for photo in photos}
    (folder / "manifest.csv").write_text("path,person,role\n" + "".join(f"{path},a,train\n" for path in paths))
    lines = (f"{name},{30 + number},50,60,50\n" for number, name in enumerate(rows))
    (folder / "landmarks.csv").write_text(f"name,{EYES}\n" + "".join(lines))
    found = [row for row in read_manifest(folder / "manifest.csv") if row.labels is not None]
    assert {paths[row.path]: row.labels[LEFT_PUPIL, 0] - 30 for row in found} == taken
