"""What a change to a person costs, and what it keeps others from."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import ImageEnhance

from markovface.pipeline.engine import Engine
from markovface.pipeline.learning import Contribution, Learner
from markovface.storage.database import Database
from markovface.storage.state import StateRepository
from tests.conftest import serving
from tests.faces import enroll, face, named, opened, orl, saved, send_enroll

pytestmark = pytest.mark.storage


def calls(monkeypatch, owner, name):
    """A list that grows by the arguments of each call."""
    seen, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: seen.append(arguments) or original(*arguments))
    return seen


def test_one_more_photo_is_the_only_one_looked_at_however_many_there_are(client, monkeypatch):
    photos = [
        (f"{n}.png", saved(ImageEnhance.Brightness(opened(orl(2, 1 + n % 9))).enhance(1 - n / 200))) for n in range(40)
    ]
    send_enroll(client, "s2", photos).raise_for_status()
    studied, read = calls(monkeypatch, Engine, "study"), calls(monkeypatch, Contribution, "from_bytes")
    assert enroll(client, 2, [10])["person"]["samples"] == 41
    assert (len(studied), len(read)) == (1, 0)


def test_a_person_built_in_steps_equals_one_enrolled_at_once(client, tmp_path):
    def answer(service):
        found = face(service, orl(2, 10))
        return found["landmarks"], found["candidates"][0]["distance"], found["candidates"][0]["stranger_rate"]

    for number in range(1, 5):
        enroll(client, 2, [number])
    intruder = enroll(client, 3, [1], name="s2", force="true")
    for number in range(5, 10):
        enroll(client, 2, [number])
    client.delete(f"/persons/{intruder['person']['id']}/samples/{intruder['samples'][0]['id']}").raise_for_status()
    with serving(tmp_path / "at once") as other:
        enroll(other, 2, range(1, 10))
        assert answer(client) == answer(other)


def test_nothing_is_computed_under_the_write_lock(client, monkeypatch):
    """Every step that computes takes the lock itself here, which it could not if its own request held it."""
    database, steps = client.app_state["runtime"].services.database, []

    def locking(original):
        def step(*arguments):
            with ThreadPoolExecutor(1) as pool:
                steps.append(pool.submit(take_lock).result(timeout=20))
            return original(*arguments)

        return step

    def take_lock():
        with database.write() as transaction:
            return transaction.state.get()

    for owner, name in ((Engine, "study"), (Learner, "learn"), (Learner, "total")):
        monkeypatch.setattr(owner, name, locking(getattr(owner, name)))
    enroll(client, 2, [1, 2], name="first")
    added = enroll(client, 2, [3, 4], name="second")
    route = f"/persons/{added['person']['id']}/samples/{added['samples'][0]['id']}"
    client.patch(route, json={"points": client.get(route).json()["landmarks"]}).raise_for_status()
    client.delete(route).raise_for_status()
    client.put("/api/v1/recognition/subjects/second", json={"subject": "first"}).raise_for_status()
    assert [person["samples"] for person in client.get("/persons").json()["items"]] == [3]
    assert len(steps) > 12


def test_writers_that_wait_keep_no_photo_from_being_recognised(client, monkeypatch):
    enroll(client, 2)
    examined, entered, go_on = calls(monkeypatch, Engine, "study"), threading.Event(), threading.Event()
    original = StateRepository.next_revision

    def slow(self):
        entered.set()
        assert go_on.wait(50)
        return original(self)

    monkeypatch.setattr(StateRepository, "next_revision", slow)
    with ThreadPoolExecutor(6) as pool:
        writes = [pool.submit(enroll, client, person, [1]) for person in (3, 4, 5, 7, 11, 12)]
        assert entered.wait(50)
        while len(examined) < len(writes):
            assert named(client, orl(2, 6)) == "s2"
        assert named(client, orl(2, 7)) == "s2"
        assert not any(write.done() for write in writes)
        go_on.set()
    assert [write.result()["person"]["samples"] for write in writes] == [1] * 6


def test_a_change_to_one_person_keeps_everybody_elses_d_asm_in_memory(client, monkeypatch):
    ids = [enroll(client, person, [1, 2])["person"]["id"] for person in (2, 3, 4)]
    face(client, orl(2, 6), mode="paper")
    loaded = calls(monkeypatch, Database, "model")
    client.patch(f"/persons/{ids[1]}", json={"name": "renamed"}).raise_for_status()
    client.delete(f"/persons/{ids[2]}").raise_for_status()
    face(client, orl(2, 6), mode="paper")
    assert [key for _, key, _ in loaded] == [2]
