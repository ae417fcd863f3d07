"""What a service is given inside a transaction."""

from sqlalchemy import Connection

from markovface.storage.features import FeatureRepository
from markovface.storage.persons import PersonRepository
from markovface.storage.samples import SampleRepository
from markovface.storage.state import StateRepository


class Transaction:
    """A repository for each kind of record, all on one connection. Use it from one thread."""

    def __init__(self, connection: Connection) -> None:
        self.state = StateRepository(connection)
        self.persons = PersonRepository(connection, self.state)
        self.samples = SampleRepository(connection, self.persons)
        self.features = FeatureRepository(connection)
