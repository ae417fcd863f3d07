"""API keys, of which only the hashes are stored."""

import uuid
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from markovface.core.domain import Key, KeyRole
from markovface.core.errors import NotFoundError
from markovface.storage.columns import equals, read_time, stored_time, with_checksums
from markovface.storage.state import StateRepository
from markovface.storage.tables import collection_names as names
from markovface.storage.tables import keys

_KEYS = select(keys, names.c.name).outerjoin(names, names.c.collection == keys.c.collection).order_by(keys.c.key)


class KeyRepository:
    """Finds, adds and revokes keys."""

    def __init__(self, connection: Connection, state: StateRepository) -> None:
        self._connection, self._state = connection, state

    def with_digest(self, digest: str) -> Key | None:
        return next(iter(self._where(equals(keys.c.digest, digest)).values()), None)

    def page(self, after: int, limit: int) -> tuple[dict[int, Key], int]:
        """By serial number, oldest first, and how many there are in all."""
        total = self._connection.execute(select(func.count(keys.c.id))).scalar_one()
        return self._where(keys.c.key > min(after, 2**31 - 1), keys.c.id.is_not(None), limit=limit), total

    def add(self, digest: str, role: KeyRole, collection: int | None, label: str | None) -> Key:
        values = {"id": uuid.uuid4().hex, "role": role.value, "collection": collection, "label": label}
        row = with_checksums(keys, digest=digest, created_at=stored_time(datetime.now(UTC)), **values)
        self._connection.execute(insert(keys), row)
        self._state.mark_keyed()
        (key,) = self._where(equals(keys.c.digest, digest)).values()
        return key

    def remove(self, key_id: str) -> None:
        if not self._where(equals(keys.c.id, key_id)):
            raise NotFoundError("key_not_found", "There is no key with this id.")
        self._connection.execute(delete(keys).where(keys.c.id == key_id))
        self._state.mark_erasure()

    def _where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> dict[int, Key]:
        rows = self._connection.execute(_KEYS.where(*conditions).limit(limit))
        return {r.key: Key(r.id, KeyRole(r.role), r.name, r.collection, r.label, read_time(r.created_at)) for r in rows}
