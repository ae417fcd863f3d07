"""The one place where settings become services."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
from threadpoolctl import threadpool_limits

from markovface.core.domain import Progress, quietly
from markovface.core.settings import Settings
from markovface.pipeline.engine import exercise
from markovface.services.enrollment import Enrollment
from markovface.services.indexing import Indexing
from markovface.services.persons import Persons
from markovface.services.rebuild import prepare
from markovface.services.recognition import Recognition
from markovface.services.registry import Registry
from markovface.storage.database import Database


@dataclass(frozen=True)
class Services:
    database: Database
    registry: Registry
    recognition: Recognition
    enrollment: Enrollment
    persons: Persons
    indexing: Indexing

    def warm_up(self) -> None:
        """Read the gallery, and make this thread ready to answer at full speed."""
        exercise(self.registry.snapshot().engine)


def configure_libraries() -> None:
    """Photos are worked on side by side. Threads inside BLAS or OpenCV would only compete with that."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it warns of an option of its own for YuNet


@contextmanager
def open_storage(settings: Settings) -> Iterator[tuple[Database, Registry]]:
    configure_libraries()
    with closing(Database(settings)) as database:
        yield database, Registry(database, settings)


@contextmanager
def open_services(settings: Settings, progress: Progress = quietly) -> Iterator[Services]:
    with open_storage(settings) as (database, registry):
        prepare(database, registry, settings.features, progress)
        recognition = Recognition(database, registry)
        enrollment = Enrollment(database, registry)
        yield Services(database, registry, recognition, enrollment, Persons(database, registry), Indexing(registry))
