"""Which collections are searched in the database, and not in each worker's memory."""

import logging

from markovface.core.domain import FeatureKind
from markovface.core.settings import Settings
from markovface.services.engines import Engines
from markovface.storage.collections import Status
from markovface.storage.database import Database
from markovface.storage.vectors import PERSON_VECTORS, SIGHTING_VECTORS

_IN_MEMORY = (
    "This collection is large, and every worker holds it in memory. PostgreSQL searches it instead once it has the "
    "pgvector extension, and its index has been built."
)

_log = logging.getLogger("markovface.collections")


def index_large(database: Database, engines: Engines, kind: FeatureKind, *, wait: bool) -> None:
    """Gives each collection with many persons, or many sightings, a table of their vectors, if the database can.

    A collection that shrinks keeps its table. If another process is building one, this one can `wait` for it.
    """
    if database.is_file:
        return
    tag, least = engines.store.tag(kind), engines.settings.large_collection
    with database.read() as transaction:
        waiting = [(PERSON_VECTORS, key) for key in transaction.collections.unindexed(tag, least)]
        waiting += [(SIGHTING_VECTORS, key) for key in transaction.archives.unindexed(tag, least)]
    if waiting and database.enable_vectors():
        for vectors, key in waiting:
            if wait:
                _log.info("Indexing a large collection. A million vectors take about a quarter of an hour.")
            database.build_vectors(vectors, key, tag, engines.of_kind(kind).dimensions, wait=wait)


def notices(status: Status, settings: Settings) -> dict[str, str]:
    """By code."""
    is_large = status.collection.enrolled >= max(settings.large_collection, 1)
    return {"large_collection": _IN_MEMORY} if is_large and not status.has_vectors else {}
