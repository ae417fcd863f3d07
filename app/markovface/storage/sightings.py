"""The sightings of one collection."""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, and_, false, func, insert, select, true, tuple_, update

from markovface.core.domain import Defect, Quality, StoredFace
from markovface.core.errors import NotFoundError
from markovface.pipeline.grouping import merit, ranks
from markovface.pipeline.sighting import Capture, Naming, Occasion, Sighting
from markovface.storage.backlog import Task
from markovface.storage.columns import can_be_stored, checksum, equals, hour_of, read_time, stored_time
from markovface.storage.groups import GroupRepository, public_id
from markovface.storage.state import StateRepository
from markovface.storage.tables import archives, collections, companions, sighting_groups, sightings, state
from markovface.storage.tables import details as person_details
from markovface.storage.tables import sighting_crops as crops
from markovface.storage.tables import sighting_details as details
from markovface.storage.tables import sighting_features as features
from markovface.storage.vectors import SIGHTING_VECTORS, VectorRepository
from markovface.vision.geometry.box import Box
from markovface.vision.pose.estimator import Pose

_DETAILED = sightings.join(details)
_SERVED = and_(features.c.sighting == sightings.c.key, features.c.tag == select(state.c.tag).scalar_subquery())
_SIGHTINGS = select(
    *sightings.c["key", "person", "confidence", "confirmed", "apart"],
    *details.c["id", "source", "origin", "seen_at", "measures"],
    *features.c["quality", "problems"],
    person_details.c.id.label("person_id"),
    *person_details.c["name", "external_id"],
    sighting_groups.c.id.label("group_id"),
).select_from(
    _DETAILED.outerjoin(features, _SERVED)
    .outerjoin(person_details, person_details.c.person == sightings.c.person)
    .outerjoin(sighting_groups, sighting_groups.c.key == sightings.c.group_key)
)
_IN_TIME = sightings.c.hour, details.c.seen_at, sightings.c.key
_LONGEST_VISIT = timedelta(days=1)  # that is still found beside a later one
_KEYS_A_QUERY = 2000

Position = tuple[datetime, int]  # the time and the key at which a page ended


@dataclass(frozen=True)
class Filter:
    """Which sightings are meant. Both times are included."""

    person_id: str | None = None
    group_id: str | None = None
    source: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    named: bool | None = None
    source_prefix: str | None = None


class SightingRepository:
    """Finds, adds and erases a collection's sightings."""

    def __init__(
        self, connection: Connection, collection: int, state: StateRepository, groups: GroupRepository
    ) -> None:
        self._connection, self._collection, self._state, self._groups = connection, collection, state, groups
        self._own, self._archive = sightings.c.collection == collection, archives.c.collection == collection

    def get(self, sighting_id: str) -> Sighting:
        if sighting := self.find(sighting_id):
            return sighting
        raise NotFoundError("sighting_not_found", "There is no sighting with this id.")

    def find(self, sighting_id: str) -> Sighting | None:
        return next(iter(self._where(_has("id", sighting_id))), None)

    def with_keys(self, keys: Sequence[int], wanted: Filter | None = None) -> list[Sighting]:
        """In that order, without those that are gone or are not `wanted`."""
        found, conditions = dict[int, Sighting](), self._conditions(wanted or Filter())
        for start in range(0, len(keys), _KEYS_A_QUERY):
            some = self._where(sightings.c.key.in_(keys[start : start + _KEYS_A_QUERY]), *conditions)
            found |= {one.key: one for one in some}
        return [found[key] for key in keys if key in found]

    def of_origin(self, origin: str) -> list[Sighting]:
        return self._where(_has("origin", origin))

    def superseded(self, source: str, origin: str) -> list[Sighting]:
        """Those of any other file at that source."""
        found = self._where(_has("source", source), details.c.origin != origin)
        return [one for one in found if not one.occasion.is_visit]

    def visits_around(self, occasion: Occasion) -> list[Sighting]:
        """Those that may coincide with it."""
        near = self._conditions(Filter(None, None, occasion.source, occasion.seen_at - _LONGEST_VISIT, occasion.until))
        return self._where(*near, details.c.until > stored_time(occasion.seen_at))

    def keys(self, wanted: Filter, limit: int | None = None) -> Sequence[int]:
        """In no order."""
        query = select(sightings.c.key).select_from(_DETAILED).where(self._own, *self._conditions(wanted))
        return self._connection.scalars(query.limit(limit)).all()

    def page(self, wanted: Filter, after: Position | None, limit: int, *, newest: bool) -> list[Sighting]:
        """In the order of their times."""
        conditions = self._conditions(wanted)
        if after:
            time, place = stored_time(after[0]), tuple_(*_IN_TIME[1:])
            conditions += [place < (time, after[1]) if newest else place > (time, after[1])]
            conditions += [sightings.c.hour <= hour_of(time) if newest else sightings.c.hour >= hour_of(time)]
        query = select(sightings.c.key).select_from(_DETAILED).where(self._own, *conditions)
        query = query.order_by(*(column.desc() if newest else column for column in _IN_TIME))
        return self.with_keys(self._connection.scalars(query.limit(limit)).all())

    def count(self, wanted: Filter) -> int:
        query = select(func.count()).select_from(_DETAILED).where(self._own, *self._conditions(wanted))
        everything = select(archives.c.sightings).where(self._archive)
        return self._connection.scalar(everything if wanted == Filter() else query) or 0

    def face(self, sighting: Sighting) -> StoredFace:
        row = self._connection.execute(select(crops).where(crops.c.sighting == sighting.key)).one()
        points = np.frombuffer(row.points, "<f8").reshape(-1, 2)
        return StoredFace(row.image, points, np.zeros(len(points), bool))

    def add(self, capture: Capture, task: Task, beside: Collection[int], sighting_id: str | None = None) -> Sighting:
        """Without a name, and as yet without features. `beside` are the keys of those that coincide with it."""
        occasion, face, run = capture.occasion, capture.observation, self._connection.execute
        texts = {"id": sighting_id or uuid.uuid4().hex, "source": occasion.source, "origin": occasion.origin}
        row: dict[str, object] = {f"{name}_checksum": checksum(text) for name, text in texts.items()}
        row |= {"collection": self._collection, "hour": hour_of(stored_time(occasion.seen_at)), "lease": 0}
        row |= ranks(merit(face.quality, is_face=face.is_face), texts["id"]) | {"pending": task}
        row |= dict.fromkeys(("confirmed", "contested", "apart"), False)
        key = run(insert(sightings).returning(sightings.c.key), row).scalar_one()
        measures = [
            occasion.start,
            occasion.end,
            occasion.is_visit,
            astuple(face.box),
            astuple(face.pose),
            face.is_face,
        ]
        times = {"seen_at": stored_time(occasion.seen_at), "until": stored_time(occasion.until)}
        run(insert(details), {"sighting": key, "measures": json.dumps(measures, default=float), **texts, **times})
        points = capture.face.points.astype("<f8").tobytes()
        run(insert(crops), {"sighting": key, "points": points, "image": capture.face.image})
        if pairs := [pair for other in beside for pair in ((key, other), (other, key))]:
            run(insert(companions), [{"sighting": first, "other": second} for first, second in pairs])
        if not run(update(archives).where(self._archive).values(sightings=archives.c.sightings + 1, last=key)).rowcount:
            revision = select(collections.c.revision).where(collections.c.key == self._collection).scalar_subquery()
            run(insert(archives).values(collection=self._collection, sightings=1, last=key, erasures=0, swept=revision))
        return Sighting(key, texts["id"], occasion, face.box, face.pose, face.is_face, face.quality)

    def withdraw(self, keys: Sequence[int]) -> int:
        """Nothing serves them any more, and `ArchiveRepository.purge` erases them. Returns how many there were."""
        parts = (keys[start : start + _KEYS_A_QUERY] for start in range(0, len(keys), _KEYS_A_QUERY))
        return sum(self._withdraw(sightings.c.key.in_(part)) for part in parts)

    def withdraw_persons(self, keys: Collection[int]) -> None:
        query = select(sightings.c.key).where(self._own, sightings.c.person.in_(keys))
        self.withdraw(self._connection.scalars(query).all())

    def _withdraw(self, chosen: ColumnElement[bool]) -> int:
        named = select(sightings.c.key).where(self._own, chosen, sightings.c.person.is_not(None)).correlate(None)
        beside = sightings.c.key.in_(select(companions.c.other).where(companions.c.sighting.in_(named)))
        freed = update(sightings).where(self._own, beside, sightings.c.person.is_(None))  # it may take over the name
        self._connection.execute(freed.values(pending=Task.NAME, lease=0))
        self._groups.leave(chosen)
        vectors = VectorRepository(self._connection, SIGHTING_VECTORS)
        vectors.remove(self._collection, select(sightings.c.key).where(self._own, chosen))
        query = update(sightings).where(self._own, chosen).values(collection=None, person=None)
        if count := self._connection.execute(query).rowcount:
            counts = {"sightings": archives.c.sightings - count, "erasures": archives.c.erasures + 1}
            self._connection.execute(update(archives).where(self._archive).values(counts))
            self._state.mark_erasure()
        return count

    def _conditions(self, wanted: Filter) -> list[ColumnElement[bool]]:
        found = [true() if wanted.source is None else _has("source", wanted.source)]
        if (prefix := wanted.source_prefix) is not None:  # SQLite's LIKE would ignore case
            found.append(func.substr(details.c.source, 1, len(prefix)) == prefix if can_be_stored(prefix) else false())
        if wanted.person_id is not None:
            own = person_details.c.collection == self._collection, equals(person_details.c.id, wanted.person_id)
            person = self._connection.scalar(select(person_details.c.person).where(*own))
            found.append(false() if person is None else sightings.c.person == person)
        if wanted.group_id is not None:
            group = self._groups.key_of(wanted.group_id)
            found.append(false() if group is None else sightings.c.group_key == group)
        if wanted.named is not None:
            found.append(sightings.c.person.is_not(None) if wanted.named else sightings.c.person.is_(None))
        if since := wanted.since and stored_time(wanted.since):
            found += [sightings.c.hour >= hour_of(since), details.c.seen_at >= since]
        if until := wanted.until and stored_time(wanted.until):
            found += [sightings.c.hour <= hour_of(until), details.c.seen_at <= until]
        return list(found)

    def _where(self, *conditions: ColumnElement[bool]) -> list[Sighting]:
        return [*map(_sighting, self._connection.execute(_SIGHTINGS.where(self._own, *conditions)))]


def _has(name: str, text: str) -> ColumnElement[bool]:
    if not can_be_stored(text):
        return false()
    return and_(sightings.c[f"{name}_checksum"] == checksum(text), details.c[name] == text)


def _sighting(row: Row[*tuple[Any, ...]]) -> Sighting:
    start, end, is_visit, box, pose, is_face = json.loads(row.measures)
    occasion = Occasion(row.source, row.origin, read_time(row.seen_at), start, end, is_visit)
    quality = Quality(row.quality or 0, tuple(map(Defect, (row.problems or "").split())))
    match = row.person and Naming(row.person, row.person_id, row.name, row.external_id, row.confidence)
    group_id = None if row.group_id is None else public_id(row.group_id)
    return Sighting(
        row.key, row.id, occasion, Box(*box), Pose(*pose), is_face, quality, match, row.confirmed, row.apart, group_id
    )
