"""Which collections are searched in the database, and not in each worker's memory."""

import logging

from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.services.engines import Engines
from markovface.storage.collections import Status
from markovface.storage.database import Database

_IN_MEMORY = (
    "This collection is large, and every worker holds it in memory. PostgreSQL searches it instead once it has the "
    "pgvector extension, and its index has been built."
)

_log = logging.getLogger("markovface.collections")


def index_large(database: Database, engines: Engines, kind: FeatureKind, *, wait: bool) -> None:
    """Gives each large collection a table of vectors for these features, if the database can hold one.

    A collection that shrinks keeps its table. If another process is building one, this one can `wait` for it.
    """
    tag = engines.store.tag(kind)
    with database.read() as transaction:
        waiting = () if database.is_file else transaction.collections.unindexed(tag, engines.settings.large_collection)
    if waiting and database.enable_vectors():
        for key in waiting:
            if wait:
                _log.info("Indexing a large collection. A million persons take about a quarter of an hour.")
            database.build_vectors(key, tag, engines.of_kind(kind).dimensions, wait=wait)


def notices(status: Status, settings: Settings) -> dict[str, str]:
    """By code."""
    is_large = status.collection.enrolled >= max(settings.large_collection, 1)
    return {"large_collection": _IN_MEMORY} if is_large and not status.has_vectors else {}
