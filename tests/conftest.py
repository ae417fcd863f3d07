import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings as hypothesis_settings

from app.api.application import create_app
from app.pipeline.models import ModelStore
from app.resources import models_folder
from app.settings import Settings
from tests.faces import enroll

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis_settings.load_profile("quick")

ENROLLED = (1, 2, 3, 4, 5, 7, 11, 12, 13, 14, 15, 17)


def pytest_configure():
    """A developer's own settings must not reach the tests, least of all their database."""
    for name in [name for name in os.environ if name.startswith("MARKOVFACE_")]:
        del os.environ[name]


@contextmanager
def serving(folder, **settings):
    app = create_app(Settings(data_dir=folder, threads=2, **settings))
    with TestClient(app, base_url="http://localhost") as client:
        yield client


@pytest.fixture
def client(tmp_path):
    """A service on an empty database."""
    with serving(tmp_path) as client:
        yield client


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """A service with the ENROLLED persons, from their first five photos. Tests leave it unchanged."""
    with serving(tmp_path_factory.mktemp("office")) as client:
        for person in ENROLLED:
            enroll(client, person)
        yield client


@pytest.fixture(scope="session")
def store():
    return ModelStore.open(models_folder())


@pytest.fixture(scope="session")
def data_sets():
    folder = Path(os.environ.get("FACE_DATA_SETS", "/nonexistent"))
    if not (folder / "muct" / "manifest.csv").exists():
        reason = "needs FACE_DATA_SETS, a folder with the public face sets (docs/training.md)"
        (pytest.fail if os.environ.get("CI") and "FACE_DATA_SETS" in os.environ else pytest.skip)(reason)
    return folder
