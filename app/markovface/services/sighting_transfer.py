"""The sightings of an export and of an import."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from markovface.core.parallel import in_order
from markovface.pipeline.sighting import Capture
from markovface.services import keeping, retention
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.sighting_line import SightingLine
from markovface.storage.backlog import Task
from markovface.storage.database import Store
from markovface.storage.sightings import Filter
from markovface.storage.transaction import Contents


def keys_to_export(contents: Contents, persons: Sequence[int] | None) -> list[int]:
    """All that are within their retention, or only those of some persons."""
    since = retention.cutoff(contents.status.collection.settings)
    ids = [None] if persons is None else [one.id for one in map(contents.persons.with_key, persons) if one]
    return sorted(key for person_id in ids for key in contents.sightings.keys(Filter(person_id, since=since)))


def exported(store: Store, keys: Iterable[int]) -> Iterator[SightingLine]:
    """Each is read in a transaction of its own, so that no erasure has to wait."""
    for key in keys:
        with store.read() as contents:
            found = contents.sightings.with_keys([key])
            rejected = list(contents.names.rejected(key).values())
            lines = [SightingLine.of(one, contents.sightings.face(one), rejected) for one in found]
        yield from lines


def imported(
    gallery: Gallery, lines: Iterable[SightingLine], persons: Mapping[str, str], threads: int
) -> Iterator[bool]:
    """Yields whether each line added a sighting. `persons` has this collection's id for each of the file's.

    Names are checked again in the background, since the two collections may differ in their persons and features.
    """
    groups = defaultdict[str, list[int]](list)
    for line, study in in_order(partial(_studied, gallery), lines, threads):
        key, is_new = gallery.with_snapshot(partial(_store, gallery.store, line, study, persons))
        if key and line.group_id:
            groups[line.group_id].append(key)
        yield is_new
    for group_id, keys in groups.items():
        with gallery.store.write() as contents:
            contents.groups.restore(group_id, keys)
            contents.backlog.mark(keys)


def _studied(gallery: Gallery, line: SightingLine) -> tuple[SightingLine, dict[str, Capture]]:
    """With its capture by the tag of the models, unless it is there already."""
    with gallery.store.read() as contents:
        if contents.sightings.find(line.sighting):
            return line, {}
    now = gallery.snapshot()
    return line, {now.tag: line.capture(now.engine)}


def _store(
    store: Store, line: SightingLine, study: Mapping[str, Capture], persons: Mapping[str, str], now: Snapshot
) -> tuple[int | None, bool]:
    """Returns the sighting's key, and whether it is new."""
    capture = study.get(now.tag) or (line.capture(now.engine) if study else None)
    with store.write() as contents:
        now.require_served(contents)
        if (found := contents.sightings.find(line.sighting)) or capture is None:
            return found.key if found else None, False
        cutoff, earlier = (
            retention.cutoff(contents.status.collection.settings),
            contents.sightings.of_origin(line.origin),
        )
        if (cutoff and line.seen_at <= cutoff) or keeping.kept_before(contents, capture, earlier):
            return None, False
        key = keeping.add(contents, capture, Task.NONE if line.group_id else Task.NAME, earlier, line.sighting).key
        _correct(contents, key, line, persons)
        return key, True


def _correct(contents: Contents, key: int, line: SightingLine, persons: Mapping[str, str]) -> None:
    def person_of(person_id: str | None) -> int | None:
        person = contents.persons.find(persons[person_id]) if person_id and person_id in persons else None
        return person.key if person else None

    for person in filter(None, map(person_of, line.rejected)):
        contents.names.reject(key, person)
    if line.apart:
        contents.names.set_apart(key)
    if (named := person_of(line.person_id)) and line.confirmed:
        contents.names.confirm([key], named)
    elif named:
        contents.names.decide(key, named, line.confidence or 0, contested=False)
