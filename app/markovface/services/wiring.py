"""The one place where settings become services."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from markovface.core.domain import DEFAULT_COLLECTION, CollectionRef, DetectorKind, FeatureKind
from markovface.core.settings import Settings
from markovface.services import binding, large_collections
from markovface.services.archivist import Archivist
from markovface.services.collections import Collections
from markovface.services.engines import Engines
from markovface.services.enrollment import Enrollment
from markovface.services.gallery import Galleries, Gallery
from markovface.services.groups import Groups
from markovface.services.indexing import Indexing
from markovface.services.keys import Keys
from markovface.services.naming import Naming
from markovface.services.persons import Persons
from markovface.services.recognition import Recognition
from markovface.services.repeater import Repeater
from markovface.services.sighting_indexes import SightingIndexes
from markovface.services.sightings import Sightings
from markovface.services.upkeep import Upkeep
from markovface.storage.database import Database, Store
from markovface.storage.schema import OlderSchema

_INDEXING_SECONDS = 10  # between looks for a collection that has grown large
_ERASURE_PENDING = (
    "An erasure is still under way: much is being erased, or another program is reading the database. "
    "Nothing that was erased is served, and its bytes leave the disk as soon as they can."
)


@dataclass(frozen=True)
class Description:
    """What a service recognises with, and the details of its notices by code."""

    features: FeatureKind
    detector: DetectorKind
    collection: str
    notices: dict[str, str]


@dataclass(frozen=True)
class Scope:
    """Every operation on the contents of one collection. Each raises `NotFoundError` if there is no such collection."""

    gallery: Gallery
    recognition: Recognition
    enrollment: Enrollment
    persons: Persons
    indexing: Indexing
    sightings: Sightings
    groups: Groups


class Services:
    """Every operation of the product, on one database. Threads may share it."""

    def __init__(self, settings: Settings, database: Database, engines: Engines) -> None:
        self.settings, self.database, self.engines = settings, database, engines
        self._galleries, self._indexes = Galleries(database, engines), SightingIndexes(database)
        self.upkeep = Upkeep(database, self._galleries, self._indexes)
        self.archivist = Archivist(database, self._galleries, self._indexes, self.upkeep)
        self._indexer = Repeater(self._index, _INDEXING_SECONDS)
        self.collections = Collections(database, self._galleries, self.upkeep, self.archivist)
        self.keys = Keys(database, self.upkeep)

    def within(self, collection: CollectionRef = DEFAULT_COLLECTION, false_match_rate: float | None = None) -> Scope:
        store = Store(self.database, collection)
        gallery = Gallery(self._galleries, store, false_match_rate)
        enrollment, sightings = Enrollment(gallery), Sightings(gallery, self._indexes, self.archivist, self.upkeep)
        persons = Persons(gallery, self.upkeep, Naming(gallery, self._indexes))
        return Scope(
            gallery, Recognition(gallery), enrollment, persons, Indexing(gallery), sightings,
            Groups(sightings, enrollment),
        )  # fmt: skip

    def describe(self, collection: CollectionRef, *, confined: bool) -> Description:
        now, state = self.within(collection).gallery.snapshot(), self.database.state()
        found = binding.notices(state, self.settings.features) | large_collections.notices(now.status, self.settings)
        found |= {"erasure_pending": _ERASURE_PENDING} if not confined and self.upkeep.erasure.is_pending() else {}
        return Description(FeatureKind(str(state.features)), now.engine.finder.kind, now.status.collection.name, found)

    def warm_up(self) -> None:
        """Read the default collection, and make this thread ready to answer at full speed."""
        self.within().gallery.snapshot().engine.exercise()

    def keep_up(self) -> None:
        """Starts a server's work in the background."""
        self.upkeep.start()
        self.archivist.start()
        if not self.database.is_file:
            self._indexer.start()

    def resume(self) -> None:
        """Takes up what a killed process left, and what time has brought since the database was last open."""
        self.upkeep.after_erasure(0, of_collection=True)
        with self.database.read() as transaction:
            has_sightings = transaction.archives.hold_any()
        if has_sightings:
            self.archivist.expire()
            self.archivist.start()

    def close(self) -> None:
        self._indexer.stop(0)
        self.archivist.close()
        self.upkeep.close()

    def _index(self) -> None:
        kind = self.engines.kind_of(self.database.state().tag)
        large_collections.index_large(self.database, self.engines, kind, wait=False)


def configure_libraries() -> None:
    """Photos are worked on side by side. Threads inside BLAS or OpenCV would only compete with that."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Mapping them anew costs 5 ms a frame.
    np.empty(30 << 20, np.uint8)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # we report damaged files ourselves


@contextmanager
def open_storage(settings: Settings, older: OlderSchema = "migrate") -> Iterator[tuple[Database, Engines]]:
    """The database, whichever models built it, and this process's models."""
    configure_libraries()
    with closing(Database(settings, older)) as database:
        yield database, Engines(settings)


@contextmanager
def open_prepared(settings: Settings) -> Iterator[Services]:
    """`open_services` for a worker of `serve`, which has prepared the database. It opens during an outage too."""
    configure_libraries()
    with (
        closing(Database(settings, None)) as database,
        closing(Services(settings, database, Engines(settings))) as found,
    ):
        yield found


@contextmanager
def open_services(settings: Settings) -> Iterator[Services]:
    """The database must be new, or built with this process's models."""
    with open_storage(settings, "refuse") as (database, engines):
        binding.require_current(database, engines, settings.features)
        with closing(Services(settings, database, engines)) as services:
            services.resume()
            yield services
