"""Between Python's values and the columns'."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, false


def equals(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """PostgreSQL refuses a NUL even in a question. No stored text has one."""
    return false() if "\0" in text else column == text


def stored_time(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)


def read_time(time: datetime) -> datetime:
    return time.replace(tzinfo=UTC)
