"""The one row that says how far the database has come, and which models it is served with."""

from dataclasses import dataclass, fields

from sqlalchemy import Connection, delete, select, update

from markovface.storage.tables import contributions, derived, state


@dataclass(frozen=True)
class State:
    """See the table of the same name."""

    revision: int
    features: str | None  # None in a database that has never been used
    tag: str | None
    release: str | None
    models_release: str | None
    chosen: bool
    keyed: bool
    erased: int
    scrubbed: int


STATE = select(*(state.c[field.name] for field in fields(State)))


class StateRepository:
    """Reads the state, counts revisions and erasures, and switches the database to other models."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self) -> State:
        return State(*self._connection.execute(STATE).one())

    def next_revision(self) -> int:
        query = update(state).values(revision=state.c.revision + 1).returning(state.c.revision)
        return int(self._connection.execute(query).scalar_one())

    def touch(self) -> None:
        """Changes nothing, but fails where nothing can be changed."""
        self._connection.execute(update(state).values(revision=state.c.revision))

    def mark_chosen(self) -> None:
        self._connection.execute(update(state).values(chosen=True))

    def mark_keyed(self) -> None:
        self._connection.execute(update(state).values(keyed=True))

    def mark_erasure(self) -> None:
        """This transaction deletes something that must also leave the database's log."""
        self._connection.execute(update(state).values(erased=state.c.erased + 1))

    def mark_scrubbed(self, erasures: int) -> None:
        self._connection.execute(update(state).where(state.c.scrubbed < erasures).values(scrubbed=erasures))

    def switch(self, features: str, tag: str, release: str, models_release: str) -> None:
        """Serve the rows with this tag from now on, and drop all others."""
        values = {"features": features, "tag": tag, "release": release, "models_release": models_release}
        self._connection.execute(update(state).values(**values, revision=state.c.revision + 1))
        for table in (derived, contributions):
            self._connection.execute(delete(table).where(table.c.tag != tag))
