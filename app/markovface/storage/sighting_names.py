"""Who a collection's sightings show: by recognition, or by a user's correction."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, literal, select, update

from markovface.pipeline.sighting import Sighting
from markovface.storage.backlog import Task
from markovface.storage.groups import GroupRepository
from markovface.storage.tables import companions, details, rejections, sightings

_KEYS_A_QUERY = 10_000
_NAMELESS = {"person": None, "confidence": None, "confirmed": False}


class NameRepository:
    """Gives and takes names. No person is in view twice at once, and a named sighting is in no group."""

    def __init__(self, connection: Connection, collection: int, groups: GroupRepository) -> None:
        self._connection, self._groups, self._own = connection, groups, sightings.c.collection == collection

    def decide(self, key: int, person: int | None, confidence: float | None, *, contested: bool) -> bool:
        """Stores what recognition found, unless a user or a surer face beside it says otherwise.

        Returns whether the sighting has a name.
        """
        own = sightings.c.key == key
        if person is not None and person not in self.rejected(key):
            rivals = _beside(key) & (sightings.c.person == person)
            surer = sightings.c.confirmed | (sightings.c.confidence >= confidence)
            if not self._connection.scalar(select(exists().where(rivals, surer))):
                self._set(rivals, **_NAMELESS, pending=Task.NAME, lease=0)
                self._groups.leave(own)
                self._set(own, person=person, confidence=confidence, contested=False)
                return True
        self._set(own, **_NAMELESS, contested=contested)
        return False

    def confirm(self, keys: Sequence[int], person: int) -> None:
        """A user says that these show the person."""
        for start in range(0, len(keys), _KEYS_A_QUERY):
            chosen = sightings.c.key.in_(some := keys[start : start + _KEYS_A_QUERY])
            beside = _beside(*some) & ~sightings.c.confirmed
            self._set(beside & (sightings.c.person == person), **_NAMELESS)
            self._set(beside & sightings.c.person.is_(None), pending=Task.NAME, lease=0)  # a name may be free now
            self._groups.leave(chosen)
            self._set(chosen, person=person, confidence=1, confirmed=True, contested=False, pending=Task.NONE, lease=0)
            self._connection.execute(
                delete(rejections).where(rejections.c.sighting.in_(some), rejections.c.person == person)
            )

    def reject(self, key: int, person: int) -> None:
        """A user says that this is not the person."""
        if person not in self.rejected(key):
            self._connection.execute(insert(rejections), {"sighting": key, "person": person})
        self._set((sightings.c.key == key) & (sightings.c.person == person), **_NAMELESS, pending=Task.NAME, lease=0)
        self._set(_beside(key) & sightings.c.person.is_(None), pending=Task.NAME, lease=0)

    def set_apart(self, key: int) -> None:
        """A user says that it does not belong in its group."""
        self._groups.leave(sightings.c.key == key)
        self._set(sightings.c.key == key, apart=True)

    def inherit(self, key: int, before: Sighting) -> None:
        """Takes over the corrections of another sighting of the very same face."""
        for person in self.rejected(before.key):
            self.reject(key, person)
        if before.confirmed and before.match:
            self.confirm([key], before.match.key)
        if before.apart:
            self.set_apart(key)

    def rejected(self, key: int) -> dict[int, str]:
        """The ids of the persons whom it does not show, by key."""
        query = select(details.c.person, details.c.id).join(rejections, rejections.c.person == details.c.person)
        return {row.person: row.id for row in self._connection.execute(query.where(rejections.c.sighting == key))}

    def rejecting(self, person: int) -> set[int]:
        """The sightings that do not show the person."""
        return set(self._connection.scalars(select(rejections.c.sighting).where(rejections.c.person == person)))

    def hand_over(self, person: int, heir: int) -> None:
        """Two persons turn out to be one. What is denied of either is denied of both, unless it was confirmed."""
        self._set(sightings.c.person == person, person=heir)
        denied = select(rejections.c.sighting).where(rejections.c.person == heir)
        moving = select(rejections.c.sighting, literal(heir)).where(rejections.c.person == person)
        moving = moving.where(rejections.c.sighting.not_in(denied.correlate(None)))
        self._connection.execute(insert(rejections).from_select(list(rejections.c), moving))
        unconfirmed = (sightings.c.person == heir) & ~sightings.c.confirmed
        self._set(unconfirmed & sightings.c.key.in_(denied), **_NAMELESS, pending=Task.NAME, lease=0)

    def _set(self, chosen: ColumnElement[bool], **values: object) -> None:
        self._connection.execute(update(sightings).where(self._own, chosen).values(values))


def _beside(*keys: int) -> ColumnElement[bool]:
    return sightings.c.key.in_(select(companions.c.other).where(companions.c.sighting.in_(keys)))
