"""What differs between the kinds of database."""

from typing import Protocol

from sqlalchemy import Connection, Engine


class Backend(Protocol):
    """Connections to one kind of database, with its way of locking and of erasing."""

    engine: Engine
    place: str  # for messages; never with a password

    def begin(self, connection: Connection, *, writes: bool) -> None:
        """A reader gets one consistent view. A writer waits until it is the only one, in any process."""

    def encoding(self, connection: Connection) -> str:
        """Of its text, by PostgreSQL's name for it."""

    def scrub(self, patience: float) -> bool:
        """Remove what the database still holds of erased rows, as far as a client can.

        False if a reader has kept that from happening for so many seconds.
        """
