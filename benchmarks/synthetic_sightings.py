"""Synthetic sightings, written straight into a database that has one real one."""

import uuid
from contextlib import closing
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select, text, update

from benchmarks.synthetic import Spread
from markovface.core.arrays import Array, unit_rows
from markovface.core.settings import Settings
from markovface.storage.columns import checksum, hour_of
from markovface.storage.database import Database
from markovface.storage.tables import archives, sighting_details, sighting_features, sighting_groups, sightings

_GROUP = 8
_WITHIN = 0.65  # the median cosine between two photos of one of LFW's training persons
_APART = timedelta(seconds=30)


def add_sightings(settings: Settings, spread: Spread, count: int) -> None:
    """Half are in groups of eight, and half are alone. They have the real one's traits, and no crop."""
    with closing(Database(settings)) as database, database.transaction(writes=True) as connection:
        last = 1
        for vectors, centres in zip(spread.draw(count - 1, 1), spread.draw(count - 1, 2), strict=True):
            grouped = len(vectors) // 2 // _GROUP * _GROUP
            members = np.sqrt(1 - _WITHIN) * vectors[:grouped]
            members += np.sqrt(_WITHIN) * centres[: grouped // _GROUP].repeat(_GROUP, axis=0)
            _add(connection, last + 1, np.r_[unit_rows(members), vectors[grouped:]], grouped)
            last += len(vectors)
        connection.execute(update(archives).values(sightings=last, last=last))
        for name in () if database.is_file else ("sightings", "sighting_groups", "sighting_details"):
            connection.execute(text(f"SELECT setval('{name}_key_seq', {last})"))


def _add(connection: Connection, first: int, vectors: Array, grouped: int) -> None:
    tables = sightings, sighting_details, sighting_features
    head, details, features = (dict(connection.execute(select(t).limit(1)).mappings().one()) for t in tables)
    groups = [{"key": key, "collection": 1, "id": key, "size": _GROUP} for key in range(first, first + grouped, _GROUP)]
    rows: list[list[dict[str, Any]]] = [[], [], []]
    for number, vector in enumerate(vectors.astype("<f2")):
        key, time = first + number, details["seen_at"] - (first + number) * _APART
        texts = {"id": uuid.uuid4().hex, "source": f"synthetic {key}", "origin": uuid.uuid4().hex * 2}
        state = {
            "hour": hour_of(time),
            "pending": 0,
            "group_key": key - number % _GROUP if number < grouped else None,
        }
        rows[0].append(head | state | {"key": key} | {f"{name}_checksum": checksum(one) for name, one in texts.items()})
        rows[1].append(details | texts | {"key": key, "sighting": key, "seen_at": time, "until": time})
        rows[2].append(features | {"sighting": key, "vector": vector.tobytes()})
    for table, values in zip((sighting_groups, *tables), (groups, *rows), strict=True):
        connection.execute(insert(table), values)
