"""What the models derive from sightings: each one's quality and features."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, and_, bindparam, exists, insert, select

from markovface.core.arrays import Array
from markovface.pipeline.observation import FaceObservation
from markovface.storage.entries import HALF
from markovface.storage.tables import archives, sighting_features, sighting_groups, sightings
from markovface.storage.vectors import SIGHTING_VECTORS, VectorRepository
from markovface.vision.matching.records import FaceFeatures

_TAGGED = and_(sighting_features.c.sighting == sightings.c.key, sighting_features.c.tag == bindparam("tag"))
_WITH_VECTOR = sightings.c.collection == bindparam("collection"), sighting_features.c.vector.is_not(None)
_MEASURED = (
    select(
        *sightings.c["key", "person", "group_key"],
        sighting_groups.c.size,
        *sightings.c["apart", "merit"],
        *sighting_features.c["vector", "traits", "look", "quality"],
    )
    .select_from(sightings.join(sighting_features, _TAGGED).outerjoin(sighting_groups))
    .where(*_WITH_VECTOR)
)
_BY_KEYS = _MEASURED.where(sightings.c.key.in_(bindparam("keys", expanding=True)))
_BEST = _MEASURED.where(sightings.c.group_key == bindparam("group")).order_by(sightings.c.draw.desc())
_BEST = _BEST.limit(bindparam("most"))
_AFTER = (
    select(sightings.c.key, sighting_features.c.vector)
    .join_from(sightings, sighting_features, _TAGGED)
    .where(*_WITH_VECTOR, sightings.c.key > bindparam("after"), sighting_features.c.sighting > bindparam("after"))
    .order_by(sightings.c.key)
    .limit(bindparam("most"))
)
_KEYS_A_QUERY = 2000


@dataclass(frozen=True, eq=False)
class Measured:
    """A sighting as a comparison needs it."""

    key: int
    person: int | None
    group: int | None
    group_size: int | None
    apart: bool
    merit: float
    features: FaceFeatures


@dataclass(frozen=True)
class Extent:
    """How far a collection's sightings have come."""

    count: int = 0
    last: int = 0  # the key of the newest
    erasures: int = 0


class MeasureRepository:
    """Stores them under the tag of the models that made them, and reads those of the served one."""

    def __init__(self, connection: Connection, collection: int, tag: str) -> None:
        self._connection, self._collection, self._tag = connection, collection, tag
        self._vectors = VectorRepository(connection, SIGHTING_VECTORS)

    def extent(self) -> Extent:
        query = select(*archives.c["sightings", "last", "erasures"]).where(archives.c.collection == self._collection)
        return Extent(*self._connection.execute(query).first() or ())

    def are_indexed(self) -> bool:
        """In a table of pgvector's."""
        return self._tag in self._vectors.tags(self._collection)

    def of(self, keys: Collection[int]) -> list[Measured]:
        """In the order of the keys, without those that are gone or have no vector."""
        wanted, found = list(keys), dict[int, Measured]()
        for start in range(0, len(wanted), _KEYS_A_QUERY):
            found |= {one.key: one for one in self._read(_BY_KEYS, keys=wanted[start : start + _KEYS_A_QUERY])}
        return [found[key] for key in wanted if key in found]

    def best_of(self, group: int, most: int) -> list[Measured]:
        """Good ones by lot, with all that are clear before any other."""
        return self._read(_BEST, group=group, most=most)

    def keys(self) -> Array:
        """Of all sightings, rising."""
        query = select(sightings.c.key).where(sightings.c.collection == self._collection).order_by(sightings.c.key)
        return np.array(self._connection.scalars(query).all(), np.int64)

    def vectors_after(self, key: int, most: int) -> tuple[Array, Array]:
        return vectors_after(self._connection, self._collection, self._tag, key, most)

    def lacks(self, key: int, tag: str) -> bool:
        """Whether the sighting exists, but has nothing under that tag."""
        measured = exists().where(sighting_features.c.sighting == key, sighting_features.c.tag == tag)
        served = exists().where(sightings.c.key == key, sightings.c.collection == self._collection)
        return bool(self._connection.scalar(select(served & ~measured)))

    def add(self, key: int, tag: str, face: FaceObservation) -> None:
        values: dict[str, object] = {"quality": face.quality.score, "problems": " ".join(face.quality.problems)}
        if features := face.features:
            values |= {name: getattr(features, name).astype(HALF).tobytes() for name in ("vector", "traits", "look")}
            self._vectors.add(self._collection, tag, key, features.vector[None])
        self._connection.execute(insert(sighting_features), {"sighting": key, "tag": tag, **values})

    def _read(self, query: Any, **values: object) -> list[Measured]:
        values |= {"collection": self._collection, "tag": self._tag}
        return [*map(_measured, self._connection.execute(query, values))]


def vectors_after(connection: Connection, collection: int, tag: str, key: int, most: int) -> tuple[Array, Array]:
    """The rising keys of the next sightings that have a vector, and a row for each."""
    rows = connection.execute(_AFTER, {"collection": collection, "tag": tag, "after": key, "most": most}).all()
    vectors = np.frombuffer(b"".join(row.vector for row in rows), HALF)
    return np.array([row.key for row in rows], np.int64), vectors.reshape(len(rows), -1 if rows else 0)


def _measured(row: Row[*tuple[Any, ...]]) -> Measured:
    key, person, group, size, apart, merit, *blobs, quality = row
    vector, traits, look = (np.frombuffer(blob, HALF).astype(np.float32) for blob in blobs)
    return Measured(key, person, group, size, apart, merit, FaceFeatures(vector, traits, look, quality))
