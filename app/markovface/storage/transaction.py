"""What a service is given inside a transaction."""

from sqlalchemy import Connection

from markovface.core.domain import CollectionRef
from markovface.storage.collections import CollectionRepository
from markovface.storage.features import FeatureRepository
from markovface.storage.keys import KeyRepository
from markovface.storage.persons import PersonRepository
from markovface.storage.samples import SampleRepository
from markovface.storage.state import StateRepository
from markovface.storage.vectors import VectorRepository


class Transaction:
    """A repository for each kind of record that spans collections, all on one connection. Use it from one thread."""

    def __init__(self, connection: Connection) -> None:
        self.state = StateRepository(connection)
        self.collections = CollectionRepository(connection, self.state)
        self.keys = KeyRepository(connection, self.state)
        self.vectors = VectorRepository(connection)


class Contents:
    """The same for what one collection holds. Nothing of another can be reached through it."""

    def __init__(self, connection: Connection, collection: CollectionRef) -> None:
        whole = Transaction(connection)
        self.status = whole.collections.get(collection)  # as it was when the transaction began
        key = self.status.collection.key
        self.persons = PersonRepository(connection, key, whole.state, whole.collections, whole.vectors)
        self.samples = SampleRepository(connection, key, whole.state, self.persons)
        self.features = FeatureRepository(connection, key, whole.vectors)
