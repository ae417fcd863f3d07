"""Visits, from real faces on a made-up clock."""

from collections import Counter
from functools import cache

import av
import cv2
import numpy as np
import pytest

from markovface import MarkovFace
from markovface.library.visits import Visits
from tests.faces import orl
from tests.videos import scene


@pytest.fixture(scope="module", params=["sface", "descriptor"])
def door(request, tmp_path_factory, model_dir):
    with MarkovFace(data_dir=tmp_path_factory.mktemp("door"), features=request.param, model_dir=model_dir) as faces:
        for person in (2, 3):
            faces.enroll(f"s{person}", [orl(person, number) for number in range(1, 6)])
        faces.look = cache(lambda *actors: faces.recognize(scene(*actors), embedding=True))
        yield faces


def story(replies, patience=3):
    """Each event, with the name and the second at which it comes. There are five frames a second."""
    visits, events = Visits(patience), []
    for number, reply in enumerate([*replies, None]):
        changes = visits.step(number / 5, reply.faces, reply.false_match_rate) if reply else visits.finish()
        events += [(kind, visit.match and visit.match.name, round(number / 5, 1)) for kind, visit in changes]
    return events


def test_a_person_is_announced_at_once_and_once_for_each_visit(door):
    here, there, nobody = door.look((2, 6, 20)), door.look((2, 7, 300)), door.look()
    assert story([nobody] * 5 + [here] * 10 + [nobody] * 10 + [there] * 5 + [nobody] * 20 + [here] * 2) == [
        ("arrived", "s2", 1.0),
        ("left", "s2", 8.8),
        ("arrived", "s2", 10.0),
        ("left", "s2", 10.4),
    ]


def test_a_stranger_is_announced_within_a_second_but_a_flicker_is_not(door):
    assert story([door.look((30, 1, 20))] * 50) == [("arrived", None, 0.6), ("left", None, 10.0)]
    assert story([door.look((30, 1, 20))] + [door.look()] * 30) == []


@pytest.mark.parametrize(("second", "name"), [(3, "s3"), (30, None), (31, None), (32, None)])
def test_whoever_takes_a_persons_place_does_not_get_their_name(door, second, name):
    events = story([door.look((2, 6, 20))] * 10 + [door.look((second, 6, 20))] * 30)
    assert [event[:2] for event in events] == [("arrived", "s2"), ("arrived", name), ("left", "s2"), ("left", name)]
    assert (events[1][2] < 3, events[2][2]) == (True, 5.0)


def test_nor_does_a_blurred_face(door):
    for person in (3, *range(20, 40)):
        blurred = door.recognize(cv2.GaussianBlur(scene((person, 6, 20)), (0, 0), 2.6), embedding=True)
        events = story([door.look((2, 6, 20))] * 10 + [blurred] * 90)
        limit = 15.2 if blurred.faces[0].quality.score < 0.2 else 7.2  # the time on trust, and then the patience
        assert [time <= limit for kind, name, time in events if (kind, name) == ("left", "s2")] == [True], person
        assert len(events) == 4


def test_nor_after_a_slow_dissolve(door):
    first, second = scene((2, 6, 20)), scene((30, 1, 20))
    frames = [(first * (1 - share) + second * share).astype(np.uint8) for share in np.linspace(0, 1, 20)]
    events = story([door.recognize(frame, embedding=True) for frame in frames] + [door.look((30, 1, 20))] * 30)
    assert [event[:2] for event in events] == [("arrived", "s2"), ("arrived", None), ("left", "s2"), ("left", None)]


def test_two_who_cross_keep_their_names(door):
    events = story([door.look((2, 6, 20), (30, 1, 300))] * 5 + [door.look((30, 1, 20), (2, 6, 300))] * 20)
    assert (events[:2], {event[2] for event in events[2:]}) == ([("arrived", "s2", 0), ("arrived", None, 0.6)], {5.0})


def test_the_false_match_rate_holds_for_a_long_visit_even_if_its_frames_are_independent(door):
    """At one frame's rate of 0.1, nearly every one of these strangers would get a name."""
    reply, rng, named = door.look((2, 6, 20)), np.random.default_rng(0), 0
    (face,) = reply.faces
    for _ in range(200):
        visits = Visits(3)
        for number, rate in enumerate(rng.random(60)):
            candidate = face.candidates[0].model_copy(update={"stranger_rate": rate})
            lucky = face.model_copy(update={"candidates": [candidate], "match": face.match if rate <= 0.1 else None})
            visits.step(number / 5, [lucky], 0.1)
        (visit,) = visits.open
        named += visit.match is not None
    assert 0 < named <= 0.1 * 200


@pytest.mark.parametrize(("clip", "count"), [("female", 1), ("female-and-male", 2)])
def test_people_who_turn_their_heads_pay_one_visit_each(door, data_sets, clip, count):
    with av.open(data_sets / "video" / f"head-pose-face-detection-{clip}.gif") as container:
        frames = {int(5 * frame.time): frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)}
    events = story([door.recognize(frame, embedding=True) for frame in frames.values()])
    assert [event[:2] for event in events] == [("arrived", None)] * count + [("left", None)] * count

    door.collections.create(clip)
    best = max(frames.values(), key=lambda frame: door.detect(frame).faces[0].quality.score)
    (known := door.within(clip)).enroll("Ada", best, select="largest")
    events = story([known.recognize(frame, embedding=True) for frame in frames.values()])
    assert Counter(name for kind, name, _ in events if kind == "left") == Counter({"Ada": 1, None: count - 1})
