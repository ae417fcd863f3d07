"""The groups of one collection's unnamed sightings."""

import math
import re
import secrets
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from markovface.core.errors import NotFoundError
from markovface.pipeline.grouping import Members
from markovface.pipeline.sighting import Group
from markovface.storage.columns import read_time
from markovface.storage.tables import companions, sighting_details, sightings
from markovface.storage.tables import sighting_groups as groups

_MEMBERS = sightings.c.group_key == groups.c.key, sightings.c.collection == groups.c.collection
_DETAILED = sightings.join(sighting_details)
_GROUPS = select(
    *groups.c["key", "id", "size"],
    *(
        select(extreme(sighting_details.c.seen_at)).select_from(_DETAILED).where(*_MEMBERS).scalar_subquery()
        for extreme in (func.min, func.max)
    ),
    select(sighting_details.c.id)
    .select_from(_DETAILED)
    .where(*_MEMBERS)
    .order_by(sightings.c.merit.desc())
    .limit(1)
    .scalar_subquery(),
)
_MAY_JOIN = sightings.c.group_key.is_(None) & sightings.c.person.is_(None) & ~sightings.c.apart
_LARGEST_FIRST = groups.c.size.desc(), groups.c.key


def public_id(number: int) -> str:
    return f"{number:016x}"


class GroupRepository:
    """Finds, joins and dissolves groups. Each has two sightings or more."""

    def __init__(self, connection: Connection, collection: int) -> None:
        self._connection, self._collection = connection, collection
        self._own, self._own_sightings = groups.c.collection == collection, sightings.c.collection == collection

    def key_of(self, group_id: str) -> int | None:
        """Of that group, or of the one that it has joined."""
        if not re.fullmatch("[0-7][0-9a-f]{15}", group_id):
            return None
        query = select(func.coalesce(groups.c.successor, groups.c.key))
        key: int | None = self._connection.scalar(query.where(self._own, groups.c.id == int(group_id, 16)))
        return key

    def get(self, group_id: str) -> Group:
        if (key := self.key_of(group_id)) is None:
            raise NotFoundError("group_not_found", "There is no group with this id. It may have been named.")
        return self._where(groups.c.key == key)[0]

    def page(self, after: tuple[int, int] | None, limit: int) -> list[Group]:
        """Largest first. `after` is the size and the key at which the last page ended."""
        query = select(groups.c.key).where(self._own, groups.c.size > 0)
        if after:
            size, key = min(after[0], 2**31 - 1), after[1]
            query = query.where((groups.c.size < size) | ((groups.c.size == size) & (groups.c.key > key)))
        return self._where(groups.c.key.in_(query.order_by(*_LARGEST_FIRST).limit(limit).correlate(None)))

    def count(self) -> int:
        return self._connection.execute(select(func.count()).where(self._own, groups.c.size > 0)).scalar_one()

    def count_lone(self) -> int:
        """The sightings with neither a name nor a group."""
        lone = sightings.c.group_key.is_(None), sightings.c.person.is_(None)
        return self._connection.execute(select(func.count()).where(self._own_sightings, *lone)).scalar_one()

    def members(self, key: int) -> Sequence[int]:
        query = select(sightings.c.key).where(self._own_sightings, sightings.c.group_key == key)
        return self._connection.scalars(query).all()

    def outside(self, group: int | None, keys: Sequence[int]) -> list[int]:
        """Those of these sightings that are not in the group, in the same order."""
        if group is None:
            return list(keys)
        query = select(sightings.c.key).where(sightings.c.key.in_(keys), sightings.c.group_key + 0 == group)  # by key
        inside = set(self._connection.scalars(query))
        return [key for key in keys if key not in inside]

    def were_together(self, first: Members, second: Members) -> bool:
        """Whether a face of one was in view with a face of the other."""
        small, large = sorted((first, second), key=lambda cluster: cluster.size)
        own = select(sightings.c.key).where(self._own_sightings, _is_in(small)).correlate(None)
        found = select(companions.c.other).where(companions.c.sighting.in_(own))
        is_theirs = exists().where(sightings.c.key == companions.c.other, _is_in(large))
        return self._connection.scalar(found.where(is_theirs).limit(1)) is not None

    def unite(self, first: Members, second: Members) -> int | None:
        """Returns the key of their group, which is the older's; or None if either has changed so that they cannot."""
        if not (self._is_free(first) and self._is_free(second)) or self.were_together(first, second):
            return None
        older, newer = sorted((first, second), key=lambda cluster: cluster.group or math.inf)
        if (key := older.group) is None:
            self._move(_is_in(older), key := self.add())
        self._move(_is_in(newer), key)
        if newer.group is not None:
            former = (groups.c.key == newer.group) | (groups.c.successor == newer.group)
            self._connection.execute(update(groups).where(former).values(size=0, successor=key))
        return key

    def add(self, group_id: str | None = None) -> int:
        """One without members yet."""
        number = secrets.randbits(63) if group_id is None else int(group_id, 16)
        values = {"collection": self._collection, "id": number, "size": 0}
        return int(self._connection.execute(insert(groups).returning(groups.c.key), values).scalar_one())

    def restore(self, group_id: str, keys: Sequence[int]) -> None:
        """Those of these sightings that have no name and no group join the group, which is made if need be."""
        key = self.key_of(group_id) or self.add(group_id)
        for start in range(0, len(keys), 10_000):
            self._move(sightings.c.key.in_(keys[start : start + 10_000]) & _MAY_JOIN, key)
        self._dissolve(key)

    def leave(self, chosen: ColumnElement[bool]) -> None:
        """Takes those sightings out of their groups."""
        grouped = self._own_sightings, chosen, sightings.c.group_key.is_not(None)
        query = select(sightings.c.group_key, func.count()).where(*grouped)
        if counts := self._connection.execute(query.group_by(sightings.c.group_key)).all():
            self._connection.execute(update(sightings).where(*grouped).values(group_key=None))
        for key, count in counts:
            self._grow(key, -count)
            self._dissolve(key)

    def _is_free(self, cluster: Members) -> bool:
        """Whether it is still there, and has joined no other."""
        if cluster.group is not None:
            return bool(self._connection.scalar(select(groups.c.size).where(groups.c.key == cluster.group)))
        return bool(self._connection.scalar(select(exists().where(self._own_sightings, _is_in(cluster), _MAY_JOIN))))

    def _move(self, chosen: ColumnElement[bool], key: int) -> None:
        query = update(sightings).where(self._own_sightings, chosen).values(group_key=key)
        self._grow(key, self._connection.execute(query).rowcount)

    def _grow(self, key: int, count: int) -> None:
        self._connection.execute(update(groups).where(groups.c.key == key).values(size=groups.c.size + count))

    def _dissolve(self, key: int) -> None:
        self._connection.execute(delete(groups).where(groups.c.key == key, groups.c.size < 2))

    def _where(self, condition: ColumnElement[bool]) -> list[Group]:
        rows = self._connection.execute(_GROUPS.where(condition).order_by(*_LARGEST_FIRST))
        return [
            Group(key, public_id(number), size, read_time(first), read_time(last), cover)
            for key, number, size, first, last, cover in map(list, rows)
        ]


def _is_in(cluster: Members) -> ColumnElement[bool]:
    return sightings.c.key == cluster.sighting if cluster.group is None else sightings.c.group_key == cluster.group
