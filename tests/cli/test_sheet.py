"""`markovface enroll --sheet`, and the commands for collections and keys."""

import json
from datetime import date

import openpyxl
import pytest

from markovface import InputError, MarkovFace
from markovface.cli.staff_list import Headings, read_staff_list
from tests.faces import orl
from tests.server import run, server

CLEAN = "id,name,photos,Team\n007,Zoë Li,a.pgm;b.pgm,night\n070,Zoë Li,li,\n"
WANTED = [("007", "Zoë Li", ["a.pgm", "b.pgm"], {"Team": "night"}), ("070", "Zoë Li", ["li/1, é.pgm"], {})]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "staff" / "li").mkdir(parents=True)
    for name, photo in {"a.pgm": (2, 1), "b.pgm": (2, 2), "li/1, é.pgm": (3, 1)}.items():
        (tmp_path / "staff" / name).write_bytes(orl(*photo))
    return tmp_path / "staff"


def read(folder, text=None, **headings):
    if text is not None:
        (folder / "people").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_staff_list(folder / "people", folder, Headings(**headings))


def summary(listed, folder):
    return [
        (
            one.details.external_id,
            one.details.name,
            [str(p.relative_to(folder)) for p in one.photos],
            one.details.metadata,
        )
        for one in listed.subjects
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\nStaff list;;;\n\nEmployee No.;Full name;Photo;Team;\n"
        '007;Zoë Li;"a.pgm;b.pgm";night;\n;;;;\n070;Zoë Li;li;;\n',
        'Team , NAME ,ID,Image\nnight , Zoe\u0308\u00a0Li ,="007","a.pgm, b.pgm"\n,Zoë Li,\'070,"li\\1, e\u0301.pgm"\n',
        "ID,Last name,First name,Photo 1,Photo 2,Team\n007,Li,Zoë,a.pgm,b.pgm,night\n070,Li,Zoë,li/*.pgm\n",
        "id,name,photo,Team\n007,Zoë Li,a.pgm,night\n070,Zoë Li,li\nid,name,photo,Team\n007,Zoë Li,b.pgm,\nTotal,3\n",
    ],
)
def test_a_list_as_people_save_it_reads_as_a_clean_one(folder, text):
    listed = read(folder, text)
    assert (summary(listed, folder), listed.refused) == (WANTED, [])


def test_a_workbook_is_read_as_it_is_shown(folder):
    book = openpyxl.Workbook()
    for row in (
        ["Staff"],
        [],
        ["Badge", "Name", "Photo", "Since"],
        [7, "Ada", "a.pgm", date(2020, 1, 2)],
        ["070", "Bob", "b.pgm", 2.5],
        [12.0, "Cy"],
    ):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.create_sheet("Notes", 0).append(["nothing here"])
    book.save(folder / "people")
    assert summary(read(folder), folder) == [
        ("007", "Ada", ["a.pgm"], {"Since": "2020-01-02"}),
        ("070", "Bob", ["b.pgm"], {"Since": "2.5"}),
        ("12", "Cy", [], {}),
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (44, "00000;@", "00044"),
        (44, "00000_ ", "00044"),
        (44, "\\E0000", "E0044"),
        (44, '"N-"000', "N-044"),
        (44, "000\\-000", "000-044"),
        (123456, "000", "123456"),
        (1044, "#,##0", "1044"),
        (44, "General", "44"),
    ],
)
def test_an_id_keeps_what_its_number_format_adds(folder, value, number_format, shown):
    (book := openpyxl.Workbook()).active.append(["id", "name", "photo"])
    book.active.append([value, "Ada"])
    book.active["A2"].number_format = number_format
    book.save(folder / "people")
    assert summary(read(folder), folder) == [(shown, "Ada", [], {})]


def test_a_placeholder_is_no_id_and_a_first_name_is_not_doubled(folder):
    listed = read(folder, "id,name,first name,photo\n1,Ada King,Ada,a.*\n2,King,Bo\nn/a,Cy,,b.pgm\n3,#REF!,,li\n")
    assert summary(listed, folder) == [("1", "Ada King", ["a.pgm"], {}), ("2", "Bo King", [], {})]
    assert [line[:5] for line in listed.refused] == ["Row 4", "Row 5"]


def test_a_named_heading_is_taken_to_the_letter(folder):
    text = "ID (old),ID (new),Name,Photo (own),Photo (manager)\n1,2,Ada,a.pgm,b.pgm\n"
    listed = read(folder, text, id="id (new)", photos=["Photo (own)"])
    assert summary(listed, folder) == [("2", "Ada", ["a.pgm"], {"ID (old)": "1", "Photo (manager)": "b.pgm"})]


def test_other_headings_can_be_named(folder):
    text = CLEAN.replace("id,name,photos", "Personalnummer,Mitarbeiter,Bild")
    assert summary(read(folder, text, id="Personalnummer", name="mitarbeiter", photos=["Bild"]), folder) == WANTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("id,", "Personalnummer,"), "--id-column"),
        (CLEAN.replace("Team", "Employee ID"), "`id` or `Employee ID`"),
        (CLEAN.replace("night", '"tall'), "Row 2 has a quote"),
        (CLEAN.replace(",li,", ",*,"), "the photo `a.pgm` to two ids"),
        (CLEAN.replace("007", "1.23E+11"), "Row 2 has the id 1.23E"),
        (CLEAN.replace("007", "7.0"), "Format the column as text"),
        (CLEAN.replace("070,Zoë", "007,Bo"), "Rows 2 and 3"),
        (CLEAN.replace("007,Zoë Li", "007,Li, Zoë"), "Row 2 has more cells"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (b"PK\3\4 cut short", "no .xlsx"),
        ("", "No header"),
        ("id,name,photo\n", "no person below"),
    ],
)
def test_what_is_ambiguous_stops_it_with_the_cause(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read(folder, text)


def test_two_sites_from_sheet_to_answer(folder, tmp_path):
    def command(*arguments):
        return run(*arguments, data_dir=tmp_path)

    (sheet := folder / "people.csv").write_text(CLEAN + "1,New Hire,,day\n,No Id,a.pgm\n2,Lost,absent.jpg\n")
    assert "no collection" in command("enroll", "--sheet", sheet, "--collection", "north").stderr
    assert command("collections", "create", "north", "--min-face", 30).returncode == 0
    first = command("enroll", "--sheet", sheet, "--collection", "north")
    assert (first.returncode, first.stdout) == (1, "Persons: 4. Photos: 3 added, 0 already there, 2 refused.\n")
    assert all(text in first.stderr for text in ("Row 5: An external id", "Row 6: There is no photo `absent.jpg`"))

    key = command("keys", "create", "--role", "manage", "--collection", "north", "--label", "[b]office").stdout.strip()
    with server(tmp_path) as client, MarkovFace(url=str(client.base_url), key=key) as faces:
        remotely = ("--url", client.base_url, "--key", key)
        sheet.write_text(CLEAN.replace("night", "day"))
        assert "0 added, 3 already there" in command("enroll", "--sheet", sheet, *remotely).stdout
        people = {one.external_id: (one.samples, one.metadata) for one in faces.persons()}
        assert people == {"007": (2, {"Team": "day"}), "070": (1, {}), "1": (0, {"Team": "day"}), "2": (0, {})}
        assert "(070)" in command("recognize", folder / "li", *remotely).stdout
        (listed,) = json.loads(command("keys", "list", "--json").stdout)
        assert command("keys", "revoke", listed["id"]).returncode == 0
        assert "valid key" in command("collections", "list", *remotely).stderr
    assert "each of the 1 others" in command("export", tmp_path / "default.jsonl").stderr
    assert command("collections", "erase", "north", "--yes").returncode == 0
    assert "north" not in command("collections", "list").stdout
