"""Persons and samples from a database of an earlier release, as it is. Schemas 0001 to 0003 share these columns."""

from sqlalchemy import Connection, DateTime, column, select, table

from markovface.core.domain import Person, Sample
from markovface.storage.columns import read_time
from markovface.storage.samples import sample_of

_PERSONS = table("persons", *map(column, ("key", "id", "name")), column("created_at", DateTime))
_SAMPLE_COLUMNS = ("key", "id", "person", "filename", "digest", "points", "labelled", "image")
_SAMPLES = table("samples", *map(column, _SAMPLE_COLUMNS), column("created_at", DateTime))


class FirstSchema:
    """Reads what an export needs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def keys_by_name(self) -> dict[str, int]:
        """Oldest first."""
        rows = self._connection.execute(select(_PERSONS.c.name, _PERSONS.c.key).order_by(_PERSONS.c.key))
        return {row.name: row.key for row in rows}

    def whole(self, key: int) -> tuple[Person, list[Sample]] | None:
        if (row := self._connection.execute(select(_PERSONS).where(_PERSONS.c.key == key)).first()) is None:
            return None
        query = select(_SAMPLES).where(_SAMPLES.c.person == key).order_by(_SAMPLES.c.key)
        samples = [*map(sample_of, self._connection.execute(query))]
        return Person(key, row.id, row.name, None, {}, len(samples), read_time(row.created_at), 0), samples
