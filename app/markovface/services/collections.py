"""Making, listing, configuring and erasing collections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from markovface.core.domain import DEFAULT_COLLECTION, Collection, CollectionRef, CollectionSettings
from markovface.core.errors import ConflictError
from markovface.core.names import clean_collection_name
from markovface.services import retention
from markovface.services.archivist import Archivist
from markovface.services.gallery import Galleries
from markovface.services.upkeep import Upkeep
from markovface.storage.archives import Counts
from markovface.storage.database import Database, Store

_ERASURE_SECONDS = 10  # that the caller waits for. The rest of a larger collection is erased in the background


@dataclass(frozen=True)
class Collections:
    """Threads may share one."""

    database: Database
    galleries: Galleries
    upkeep: Upkeep
    archivist: Archivist

    def create(self, name: str, settings: CollectionSettings) -> Collection:
        name = clean_collection_name(name)
        with self.database.write() as transaction:
            if transaction.collections.find(name):
                raise ConflictError("collection_exists", "There is a collection of this name.")
            return transaction.collections.add(name, settings)

    def page(self, after: int, limit: int) -> tuple[list[Collection], int]:
        """Oldest first, and how many there are in all."""
        with self.database.read() as transaction:
            found = [status.collection for status in transaction.collections.page(after, limit)]
            return found, transaction.collections.totals()[0]

    def get(self, collection: CollectionRef) -> Collection:
        return self.database.status(collection).collection

    def counts(self, collections: Sequence[Collection]) -> dict[int, Counts]:
        """Of their sightings, by key."""
        with self.database.read() as transaction:
            found = transaction.archives.counts([collection.key for collection in collections])
        if any(counts.pending for counts in found.values()):
            self.archivist.wake()
        return found

    def enrolled(self) -> int:
        """The persons who can be recognised, in all collections."""
        with self.database.read() as transaction:
            return transaction.collections.totals()[1]

    def configure(self, collection: CollectionRef, changes: Mapping[str, Any]) -> Collection:
        """`changes` are fields of `CollectionSettings`."""
        with self.database.write() as transaction:
            before = transaction.collections.get(collection).collection
            transaction.collections.configure(before.key, replace(before.settings, **changes))
            after = transaction.collections.get(before.key).collection
            if after.settings.false_match_rate != before.settings.false_match_rate:
                transaction.within(after.key).backlog.rewind()
        if retention.expire(Store(self.database, after.key)):
            self.upkeep.after_erasure()
        return after

    def erase(self, collection: CollectionRef) -> bool:
        """With its persons, its sightings and its keys. It is gone at once. Returns whether its bytes are too."""
        with self.database.write() as transaction:
            found = transaction.collections.get(collection).collection
            if found.name == DEFAULT_COLLECTION:
                raise ConflictError("default_collection", "The collection `default` always exists. Erase its persons.")
            transaction.drop_vectors(collection=found.key)
            transaction.collections.withdraw(found.key)
        self.galleries.drop(found.key)
        return self.upkeep.after_erasure(_ERASURE_SECONDS, of_collection=True)
