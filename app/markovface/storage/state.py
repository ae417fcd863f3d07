"""The one row that says how far the database has come, and which models it is served with."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from markovface.storage.tables import contributions, derived, state

_STATE = select(
    state.c.revision, state.c.features, state.c.tag, state.c.release, state.c.models_release, state.c.chosen
)


@dataclass(frozen=True)
class State:
    """See the table of the same name."""

    revision: int
    features: str | None  # None in a database that has never been used
    tag: str | None
    release: str | None
    models_release: str | None
    chosen: bool


class StateRepository:
    """Reads the state, counts revisions, and switches the database to other models."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self) -> State:
        return State(*self._connection.execute(_STATE).one())

    def next_revision(self) -> int:
        self._connection.execute(update(state).values(revision=state.c.revision + 1))
        return self.get().revision

    def mark_chosen(self) -> None:
        self._connection.execute(update(state).values(chosen=True))

    def switch(self, features: str, tag: str, release: str, models_release: str) -> None:
        """Serve the rows with this tag from now on, and drop all others."""
        values = {"features": features, "tag": tag, "release": release, "models_release": models_release}
        self._connection.execute(update(state).values(**values, revision=state.c.revision + 1))
        for table in (derived, contributions):
            self._connection.execute(delete(table).where(table.c.tag != tag))
