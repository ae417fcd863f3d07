"""What differs between the kinds of database."""

from typing import Protocol

from sqlalchemy import Connection, Engine


class Backend(Protocol):
    """Connections to one kind of database, with its way of locking and of erasing."""

    engine: Engine
    place: str  # for messages; never with a password

    def begin(self, connection: Connection, *, writes: bool) -> None:
        """A reader gets one consistent view. A writer waits until it is the only one, in any process."""

    def scrub(self, patience: float) -> None:
        """Remove what the database still holds of erased rows, as far as a client can. Waits so many seconds."""
