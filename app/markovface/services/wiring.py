"""The one place where settings become services."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from markovface.core.domain import DetectorKind, FeatureKind
from markovface.core.settings import Settings
from markovface.services.binding import notices, require_current
from markovface.services.engines import Engines
from markovface.services.enrollment import Enrollment
from markovface.services.gallery import Gallery
from markovface.services.indexing import Indexing
from markovface.services.persons import Persons
from markovface.services.recognition import Recognition
from markovface.storage.database import Database, OlderSchema


@dataclass(frozen=True)
class Description:
    """What a service recognises with, and the details of its notices by code."""

    features: FeatureKind
    detector: DetectorKind
    notices: dict[str, str]


@dataclass(frozen=True)
class Services:
    """Every operation of the product, on one database. Threads may share it."""

    settings: Settings
    database: Database
    gallery: Gallery
    recognition: Recognition
    enrollment: Enrollment
    persons: Persons
    indexing: Indexing

    def describe(self) -> Description:
        now = self.gallery.snapshot()
        found = notices(now.state, self.settings.features)
        return Description(FeatureKind(str(now.state.features)), now.engine.finder.kind, found)

    def warm_up(self) -> None:
        """Read the gallery, and make this thread ready to answer at full speed."""
        self.gallery.snapshot().engine.exercise()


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
def open_services(settings: Settings) -> Iterator[Services]:
    """The database must be new, or built with this process's models."""
    with open_storage(settings, "refuse") as (database, engines):
        require_current(database, engines, settings.features)
        gallery = Gallery(database, engines)
        recognition, enrollment = Recognition(database, gallery), Enrollment(database, gallery)
        yield Services(
            settings, database, gallery, recognition, enrollment, Persons(database, gallery), Indexing(gallery)
        )
