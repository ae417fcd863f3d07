import re

import pytest

from benchmarks.cluster import free_port
from tests.faces import enroll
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
