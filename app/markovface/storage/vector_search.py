"""What every search of a table of pgvector's has in common."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import psycopg
from sqlalchemy import Connection, Select, TableClause, bindparam, select, text
from sqlalchemy.exc import ProgrammingError

from markovface.core.errors import OutdatedError

Connect = Callable[[], AbstractContextManager[Connection]]
WIDEST_WALK = 1000  # candidates that a walk of the graph keeps. pgvector allows no more
_SETTINGS = text(
    "SELECT set_config('hnsw.ef_search', :breadth, true), set_config('enable_seqscan', :scan, true), "
    "set_config('jit', 'off', true)"
)


@contextmanager
def searching(connect: Connect, breadth: int | None) -> Iterator[Connection]:
    """A connection for a walk of that breadth, or for a scan."""
    try:
        with connect() as connection:
            connection.execute(_SETTINGS, {"breadth": str(breadth or 1), "scan": "off" if breadth else "on"})
            yield connection
    except ProgrammingError as error:
        if isinstance(error.orig, psycopg.errors.UndefinedTable):  # after a rebuild, or the collection's erasure
            raise OutdatedError from None
        raise


def nearest_rows(vectors: TableClause, *, scan: bool) -> Select[Any, Any]:
    """The owner and the distance of so many `rows` that are nearest to `vector`."""
    distance = vectors.c.vector.l2_distance(bindparam("vector", type_=vectors.c.vector.type))
    distance = (distance + text("0") if scan else distance).label("distance")  # the index serves only a bare distance
    return select(vectors.c.owner, distance).order_by(distance).limit(bindparam("rows"))
