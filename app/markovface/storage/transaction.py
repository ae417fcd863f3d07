"""What a service is given inside a transaction."""

from sqlalchemy import Connection

from markovface.core.domain import CollectionRef
from markovface.storage.archives import ArchiveRepository, Counts
from markovface.storage.backlog import Backlog
from markovface.storage.collections import CollectionRepository
from markovface.storage.features import FeatureRepository
from markovface.storage.groups import GroupRepository
from markovface.storage.keys import KeyRepository
from markovface.storage.measures import MeasureRepository
from markovface.storage.persons import PersonRepository
from markovface.storage.samples import SampleRepository
from markovface.storage.sighting_names import NameRepository
from markovface.storage.sightings import SightingRepository
from markovface.storage.stamps import StampRepository
from markovface.storage.state import StateRepository
from markovface.storage.vectors import PERSON_VECTORS, SIGHTING_VECTORS, VectorRepository


class Transaction:
    """A repository for each kind of record that spans collections, all on one connection. Use it from one thread."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self.state = connection, StateRepository(connection)
        self.collections = CollectionRepository(connection, self.state)
        self.keys = KeyRepository(connection, self.state)
        self.archives = ArchiveRepository(connection, self.state)
        self.vectors = VectorRepository(connection, PERSON_VECTORS)
        self.sighting_vectors = VectorRepository(connection, SIGHTING_VECTORS)

    def within(self, collection: CollectionRef) -> "Contents":
        return Contents(self._connection, collection)

    def drop_vectors(self, *, collection: int | None = None, other_than: str = "") -> None:
        """See `VectorRepository.drop`."""
        for vectors in (self.vectors, self.sighting_vectors):
            vectors.drop(collection=collection, other_than=other_than)


class Contents:
    """The same for what one collection holds. Nothing of another can be reached through it."""

    def __init__(self, connection: Connection, collection: CollectionRef) -> None:
        self._whole = whole = Transaction(connection)
        self.status = whole.collections.get(collection)  # as it was when the transaction began
        key = self.status.collection.key
        self.groups = GroupRepository(connection, key)
        self.sightings = SightingRepository(connection, key, whole.state, self.groups)
        self.names = NameRepository(connection, key, self.groups)
        self.measures = MeasureRepository(connection, key, str(self.status.tag))
        self.backlog = Backlog(connection, key)
        self.stamps = StampRepository(connection, key, whole.state)
        self.persons = PersonRepository(connection, key, whole.state, whole.collections, whole.vectors, self.sightings)
        self.samples = SampleRepository(connection, key, whole.state, self.persons)
        self.features = FeatureRepository(connection, key, whole.vectors)

    def counts(self) -> Counts:
        key = self.status.collection.key
        return self._whole.archives.counts([key])[key]
