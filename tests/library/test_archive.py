"""Sightings and groups, in process and against a server."""

from datetime import UTC, datetime

import pytest

from markovface import InputError, NotFoundError
from tests.faces import orl
from tests.videos import encoded, walk


def test_the_whole_round(faces):
    faces.collections.create("archive")
    archive, noon = faces.within("archive"), datetime(2020, 6, 1, 12, tzinfo=UTC)
    local_noon = noon.astimezone().replace(tzinfo=None)
    ids = [
        archive.recognize(orl(5, n), keep=True, source=f"&{n}", seen_at=local_noon, stamp="1").faces[0].sighting_id
        for n in (1, 2, 3)
    ]
    (track,) = archive.index_video(encoded(walk(7, 3)), keep=True, source="clip").tracks
    assert (archive.sightings.wait(), archive.sightings.count(), faces.sightings.list(source="clip")) == (0, 4, [])
    (group,) = archive.groups.list()
    assert (archive.groups.get(group.id), group.first_seen) == (group, noon)
    assert [one.id for one in archive.sightings.list(group_id=group.id, until=noon, sort="newest")] == ids[::-1]
    assert {one.id for one in archive.sightings.search(archive.sightings.image(group.cover)).items} == set(ids)
    assert archive.sightings.known({f"&{n}": "1" for n in range(2, 300)}) == ["&2", "&3"]

    person = archive.groups.enroll(group.id, "Cy", external_id="7").person
    assert archive.sightings.correct(track.sighting_id, person.id).match.external_id == "7"
    assert archive.sightings.correct(ids[0], None) == archive.sightings.get(ids[0])
    assert (archive.sightings.erase(ids[1]), archive.sightings.erase_all(source="clip")) == (True, True)
    assert [one.id for one in archive.sightings.list(person_id=person.id)] == ids[2:]
    for call in (archive.sightings.get, archive.sightings.erase, archive.sightings.image, archive.groups.get):
        for wrong in ("", "..", ids[1]):
            with pytest.raises(NotFoundError):
                call(wrong)
    for filters in ({}, {"source": ""}, {"until": "yesterday"}):
        with pytest.raises(InputError):
            archive.sightings.erase_all(**filters)
    assert faces.collections.get("archive").sightings == 2
    faces.collections.erase("archive")
