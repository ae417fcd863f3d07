import json
import re

import pytest

from tests.databases import free_port
from tests.faces import enroll, no_face, orl
from tests.server import run


def test_rebuild_shows_progress(client, tmp_path):
    enroll(client, 2)
    done = run("rebuild", "--features", "lda", data_dir=tmp_path)
    assert (done.returncode, done.stdout) == (0, "The database uses lda features. Persons rebuilt: 1.\n")
    assert "1/1" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "MARKOVFACE_API_KEYS"),
        (["serve"], {"features": "eigen"}, "MARKOVFACE_FEATURES"),
        (["serve"], {"database_url": "mysql://user:secret@localhost/faces"}, "MARKOVFACE_DATABASE_URL"),
        (["serve"], {"database_url": f"postgresql://user:secret@127.0.0.1:{free_port()}/faces"}, "faces on 127.0.0.1"),
        (["train", ".", "--output", "unused"], {}, "manifest.csv"),
    ],
)
def test_a_bad_set_up_is_one_line_that_names_the_cause(tmp_path, arguments, settings, cause):
    done = run(*arguments, data_dir=tmp_path, **settings)
    assert done.returncode == 1
    assert re.fullmatch(f"Error: .*{cause}.*\n", done.stderr)
    assert "secret" not in done.stderr


def test_evaluate_a_folder_of_persons(tmp_path):
    folder = tmp_path / "<my> photos"
    for person, count in ((2, 6), (3, 6), (4, 5), (5, 1)):
        (folder / f"s{person}").mkdir(parents=True)
        for number in range(1, count + 1):
            (folder / f"s{person}" / f"{number}.PGM").write_bytes(orl(person, number))
    (folder / "s4" / "6.png").write_bytes(no_face())
    (folder / "s2" / ".DS_Store").write_bytes(b"x")

    done = run("evaluate", folder, "--output", tmp_path / "out", "--features", "descriptor", data_dir=tmp_path / "none")
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert [results[key] for key in ("persons", "probes", "stranger_photos", "detection_failures")] == [3, 9, 1, 1]
    descriptor = results["features"]["descriptor"]
    assert descriptor["rank_curves"]["mixture"][0] == 88.9, "the photo without a face is a miss"
    assert {row["size"] for row in descriptor["open_set"]} == {1, 3}
    for row in descriptor["open_set"]:
        assert row["fpir"]["percent"] == 0 < row["fpir"]["high"]
        assert row["fnir"]["low"] < 11.11 <= row["fnir"]["percent"] < row["fnir"]["high"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;my&gt; photos" in page
    assert all((tmp_path / "out" / image).stat().st_size for image in re.findall(r'src="(.+?)"', page))
