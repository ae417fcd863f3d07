"""Persons as a search needs them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, and_, bindparam, select

from markovface.core.arrays import Array
from markovface.pipeline.index import Entry
from markovface.storage.tables import derived, details, persons, removals
from markovface.vision.matching.records import PersonFeatures

_PART = 20_000  # persons
HALF = np.dtype("<f2")
ENTRIES = select(
    *persons.c["key", "revision"],
    *details.c["id", "name", "external_id"],
    *derived.c["templates", "dimensions", "traits", "look", "spread", "samples"],
).select_from(
    persons.join(details).outerjoin(derived, and_(derived.c.person == persons.c.key, derived.c.tag == bindparam("tag")))
)
_SINCE = ENTRIES.where(persons.c.collection == bindparam("collection"), persons.c.revision > bindparam("revision"))


def changes(connection: Connection, collection: int, tag: str, revision: int) -> Iterator[tuple[int, Entry | None]]:
    """The key of each person who changed after that revision, and their entry unless it is gone. -1 gives everybody."""
    if revision >= 0:
        gone = select(removals.c.person).where(removals.c.collection == collection, removals.c.revision > revision)
        yield from ((key, None) for key in connection.scalars(gone).all())
    values = {"collection": collection, "tag": tag, "revision": revision}
    # Everybody comes in parts, each of which is quick enough for a request's deadline.
    rows = connection.execute(_SINCE, values, execution_options={"yield_per": _PART} if revision < 0 else {})
    for row in rows:
        yield row.key, entry_of(row)


def entry_of(row: Row[*tuple[Any, ...]]) -> Entry | None:
    """From a row of ENTRIES. None for a person without samples."""
    key, revision, person_id, name, external_id, templates, dimensions, traits, look, spread, samples = row
    if templates is None:
        return None
    traits, look = np.frombuffer(traits, HALF), np.frombuffer(look, HALF)
    features = PersonFeatures(templates_of(templates, dimensions), traits, look, spread, samples)
    return Entry(person_id, name, features, external_id, key, revision)


def templates_of(data: bytes, dimensions: int) -> Array:
    return np.ndarray((len(data) // (HALF.itemsize * dimensions), dimensions), HALF, data)
