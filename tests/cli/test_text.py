"""Names of persons and files stay text, in a terminal, a table, a subtitle and a picture."""

import pytest

from markovface.cli import fonts
from tests.conftest import lacking
from tests.faces import enroll, made, no_face, orl, problem
from tests.server import after, run
from tests.videos import encoded, walk

ESCAPE = "\x1b]0;title\x07\x9b2J"


@pytest.mark.parametrize("name", ["\u200b", "\u3164", "\u2800 \ufeff", "\u202e", "\u0301"])
def test_a_name_must_be_visible(office, name):
    problem(office.post("/persons", json={"name": name}), 422, "bad_name")


def test_joiners_are_part_of_some_names(client):
    for name in ("علی\u200cرضا", "👩\u200d🔬"):
        assert made(client, "/persons", name=name)["name"] == name


def test_no_escape_and_no_direction_override_is_printed(client, tmp_path):
    enroll(client, 2, name="Ada\u202e gpj.exe")
    (folder := tmp_path / "photos" / "Bo").mkdir(parents=True)
    files = {f"a{ESCAPE}.pgm": orl(2, 6), f"b{ESCAPE}.png": no_face(), f"c{ESCAPE}.jpg": b"junk"}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    (video := tmp_path / f"{ESCAPE}.mp4").write_bytes(encoded(walk(2, 3)))
    for command in (
        ("recognize", folder),
        ("index", video, "--format", "vtt"),
        ("index", video, "--format", "csv"),
        ("enroll", folder.parent),
    ):
        done = run(*command, data_dir=tmp_path)
        printed = done.stdout + done.stderr
        assert ("Ada" in printed, set(printed) & set("\x1b\x07\x9b\u202e")) == (True, set()), printed


def test_a_chinese_name_is_drawn_with_a_font_that_has_it():
    text, font = fonts.drawable("李小龙", 20)
    if text != "李小龙":
        lacking("a Chinese font")
    assert len({bytes(font.getmask(character)) for character in text}) == 3, "empty boxes are all alike"


def test_without_any_font_a_name_is_spelt_as_code_points(monkeypatch, capsys):
    monkeypatch.setattr(fonts, "_candidates", lambda _: [])
    assert fonts.drawable("A李", 21)[0] == "A[U+674E]"
    assert "fonts-noto-cjk" in capsys.readouterr().err


@pytest.mark.parametrize("command", [("evaluate", "."), ("train", ".", "--output", "unused")])
def test_a_command_that_needs_the_extra_names_it(tmp_path, command):
    done = run(*command, data_dir=tmp_path, command=after("import sys; sys.modules['sklearn'] = None"))
    assert (done.returncode, ".[research]" in done.stderr) == (1, True), done.stderr
