"""Runs every Python example of docs/library.md, in order, as one program."""

import re
from pathlib import Path

from tests.faces import opened, orl
from tests.server import server
from tests.videos import encoded, walk

PAGE = Path(__file__).parents[2] / "docs" / "library.md"
PHOTOS = {
    **{f"ada{number}.jpg": (2, number) for number in (1, 2, 3)},
    "visitor.jpg": (2, 6),
    "bob.jpg": (1, 1),
    **{f"photos/{person}-{number}.jpg": (person, number) for person in range(11, 26) for number in (1, 2)},
}


def test_every_example_runs_and_prints_what_it_says(tmp_path, monkeypatch, capsys):
    examples = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    assert len(examples) >= 8
    (tmp_path / "photos").mkdir()
    for name, photo in PHOTOS.items():
        opened(orl(*photo)).save(tmp_path / name, quality=95)
    (tmp_path / "door.mp4").write_bytes(encoded(walk(2, 3)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MARKOVFACE_DATA_DIR", str(tmp_path / "default"))

    with server(tmp_path / "served", api_keys="your-key") as client:
        variables = {}
        for example in examples:
            exec(example.replace("http://localhost:8000", str(client.base_url)), variables)
            printed = capsys.readouterr().out
            for promised in re.findall(r"print\(.*\)  # (.*)", example):
                assert promised in printed.splitlines(), example
