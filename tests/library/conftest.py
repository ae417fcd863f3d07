import pytest

from markovface import MarkovFace
from tests.databases import storage
from tests.faces import orl
from tests.server import server

KEY, DOOR_KEY = "secret", "door"


def photos(person, numbers=range(1, 6)):
    return [orl(person, number) for number in numbers]


def with_office(faces):
    for name, person in (("Ada", 1), ("Bob", 2)):
        faces.enroll(name, photos(person))
    return faces


@pytest.fixture(scope="package")
def url(tmp_path_factory):
    with server(tmp_path_factory.mktemp("remote"), api_keys=KEY, recognize_keys=DOOR_KEY) as client:
        yield str(client.base_url)


@pytest.fixture(scope="package")
def remote(url):
    with MarkovFace(url=url, key=KEY) as faces:
        yield with_office(faces)


@pytest.fixture(scope="package")
def local(tmp_path_factory):
    with MarkovFace(**storage(tmp_path_factory.mktemp("local"))) as faces:
        yield with_office(faces)


@pytest.fixture(params=["local", "remote"])
def faces(request):
    """Knows Ada and Bob, who are ORL's persons 1 and 2. Whoever a test adds is erased after it."""
    faces = request.getfixturevalue(request.param)
    before = faces.persons()
    yield faces
    for person in faces.persons()[len(before) :]:
        faces.erase(person.id)
    assert faces.persons() == before
