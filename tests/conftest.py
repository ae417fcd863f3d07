import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings as hypothesis_settings

from benchmarks.cluster import Cluster
from markovface.api.application import create_app
from markovface.core.domain import FeatureKind, quietly
from markovface.core.settings import Settings
from markovface.pipeline.engine import build_engine
from markovface.services.binding import upgrade
from markovface.services.wiring import open_storage
from markovface.vision.models import ModelStore
from tests import databases
from tests.faces import enroll

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis_settings.load_profile("quick")

ENROLLED = (1, 2, 3, 4, 5, 7, 11, 12, 13, 14, 15, 17)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Start a PostgreSQL server, and use it instead of SQLite.")
    parser.addoption(
        "--pgvector", type=Path, metavar="BIN", help="The same with these programs, searching by pgvector."
    )


def pytest_configure(config):
    """A developer's own settings must not reach the tests, least of all their database."""
    for name in [name for name in os.environ if name.startswith("MARKOVFACE_")]:
        del os.environ[name]
    # Nor may a hub or its cache decide which features a test gets.
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(Path(__file__).parent / "no-hub"))
    if config.getoption("postgres") or config.getoption("pgvector"):
        databases.cluster = Cluster(config.getoption("pgvector"))
        config.add_cleanup(databases.cluster.remove)


def pytest_collection_modifyitems(config, items):
    others = {
        "sqlite" if databases.cluster else "postgres",
        "in_memory" if config.getoption("pgvector") else "pgvector",
    }
    unfit = [item for item in items if others & {marker.name for marker in item.iter_markers()}]
    config.hook.pytest_deselected(items=unfit)
    items[:] = [item for item in items if item not in unfit]


def lacking(what):
    """`.ci/run` provides everything, so there nothing may be skipped."""
    (pytest.fail if os.environ.get("SKIP_NOTHING") else pytest.skip)(f"needs {what}")


def needed(variable, what):
    if not os.environ.get(variable) or not Path(os.environ[variable]).exists():
        lacking(f"{variable}, {what}")
    return Path(os.environ[variable])


@contextmanager
def serving(folder, **settings):
    """A service in this process, prepared as `markovface serve` prepares one."""
    settings = Settings(threads=2, **databases.storage(folder) | settings)
    with open_storage(settings) as (database, engines):
        upgrade(database, engines, settings.features, quietly)
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        yield client


def eventually(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)


@pytest.fixture
def client(tmp_path):
    """A service on an empty database."""
    with serving(tmp_path) as client:
        yield client


@pytest.fixture
def sface(tmp_path, model_dir):
    """The same with the neural features."""
    with serving(tmp_path, features="sface", model_dir=model_dir) as client:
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
    return ModelStore.open()


@pytest.fixture(scope="session")
def engine(store):
    return build_engine(store, Settings(), FeatureKind.DESCRIPTOR)


@pytest.fixture(scope="session")
def finder(engine):
    return engine.finder


@pytest.fixture(scope="session")
def data_sets():
    return needed("FACE_DATA_SETS", "a folder with the public face sets (docs/development.md)")


@pytest.fixture(scope="session")
def model_dir():
    return needed("FACE_MODELS", "a folder with the YuNet and SFace files")
