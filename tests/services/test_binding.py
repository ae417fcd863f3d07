"""Which features a database takes when none are asked for."""

import socket

import pytest

from markovface import MarkovFace, SetupError
from markovface.core.resources import release
from tests.conftest import serving
from tests.databases import storage
from tests.faces import enroll, named, orl
from tests.hub import hub_at, stand_in
from tests.server import run

pytestmark = pytest.mark.storage
SWITCH = "markovface rebuild --features sface"


def started(folder, **settings):
    """The features and the notices' codes of a service that is started on the folder's database."""
    with serving(folder, **settings) as client:
        info = client.get("/info").json()
    return info["features"], [notice["code"] for notice in info["notices"]]


def test_with_its_files_at_hand_a_new_database_takes_sface_and_records_that(tmp_path, model_dir):
    with serving(tmp_path, model_dir=model_dir) as client:
        wanted = {
            "version": release(),
            "features": "sface",
            "detector": "yunet",
            "collection": "default",
            "notices": [],
        }
        assert client.get("/info").json() == wanted
        enroll(client, 2)
    with pytest.raises(SetupError, match="Cannot download"):
        started(tmp_path)


def test_without_them_it_takes_descriptor_and_names_the_command_that_switches(tmp_path, caplog):
    with serving(tmp_path) as client:
        info = client.get("/info").json()
    assert (info["features"], info["detector"]) == ("descriptor", "haar")
    assert all(SWITCH in text for text in (info["notices"][0]["detail"], caplog.text))
    assert "Cannot download" in caplog.text


def test_a_database_follows_the_files_only_while_it_holds_nobody(tmp_path, model_dir):
    fallback = ("descriptor", ["better_features"])
    assert [started(tmp_path, model_dir=f) for f in (None, model_dir, tmp_path)] == [fallback, ("sface", []), fallback]
    with serving(tmp_path) as client:
        enroll(client, 2)
    assert started(tmp_path, model_dir=model_dir) == fallback
    assert run(*SWITCH.split()[1:], data_dir=tmp_path, model_dir=model_dir).returncode == 0
    with serving(tmp_path, model_dir=model_dir) as client:
        assert (client.get("/info").json()["notices"], named(client, orl(2, 6))) == ([], "s2")


def test_what_was_asked_for_stays_and_gets_no_notice(tmp_path, model_dir):
    assert started(tmp_path, features="descriptor", model_dir=model_dir) == ("descriptor", [])
    with pytest.raises(SetupError, match="Cannot download"):
        started(tmp_path, features="sface")
    assert run("rebuild", "--features", "descriptor", data_dir=tmp_path).returncode == 0
    assert started(tmp_path, model_dir=model_dir) == ("descriptor", [])


def test_features_that_a_setting_asked_for_do_not_fall_back_for_another_process(tmp_path, model_dir):
    with serving(tmp_path, features="sface", model_dir=model_dir) as client:
        assert run("rebuild", data_dir=tmp_path).returncode == 1
        assert client.get("/info").json()["features"] == "sface"


def test_the_library_binds_a_new_database_but_changes_none_under_a_running_service(tmp_path, model_dir):
    with MarkovFace(**storage(tmp_path / "new"), model_dir=model_dir) as faces:
        assert faces.info().features == "sface"
    with serving(tmp_path), MarkovFace(**storage(tmp_path), model_dir=model_dir) as faces:
        assert faces.info().features == "descriptor"


def test_the_default_is_downloaded(tmp_path, model_dir):
    with stand_in(model_dir) as hub:
        done = run("rebuild", data_dir=tmp_path, env=hub_at(hub.server_port, tmp_path))
    assert "uses sface" in done.stdout, done.stderr


def test_a_hub_that_never_answers_is_asked_once_and_not_waited_for(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = run("rebuild", data_dir=tmp_path, env=hub_at(silent.getsockname()[1], tmp_path))
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert ("uses descriptor" in done.stdout, "(TimeoutError)" in done.stderr) == (True, True), done.stderr
