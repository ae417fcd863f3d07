"""Between Python's values and the columns'."""

import zlib
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Table, and_, false
from sqlalchemy.sql.elements import KeyedColumnElement


def checksum(text: str) -> int:
    """What an index holds in place of the text. Sixteen bits narrow a search enough, and give no text away."""
    return zlib.crc32(text.encode()) & 0xFFFF


def with_checksums(table: Table, **values: object) -> dict[str, object]:
    """The values of a new row, with the checksum of each text that has a column for one."""
    texts = ((f"{name}_checksum", text) for name, text in values.items() if isinstance(text, str))
    return values | {name: checksum(text) for name, text in texts if name in table.c}


def can_be_stored(text: str) -> bool:
    """A database refuses other text even in a question."""
    return not any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text)


def equals(column: KeyedColumnElement[Any], text: str) -> ColumnElement[bool]:
    """By way of its checksum, if the column has one."""
    if not can_be_stored(text):
        return false()
    indexed = column.table.c.get(f"{column.name}_checksum")
    return column == text if indexed is None else and_(indexed == checksum(text), column == text)


def stored_time(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)


def read_time(time: datetime) -> datetime:
    return time.replace(tzinfo=UTC)


def hour_of(stored: datetime) -> int:
    """What an index holds in place of a time."""
    return 24 * stored.toordinal() + stored.hour
