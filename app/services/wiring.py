"""The one place where settings become services."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
from threadpoolctl import threadpool_limits

from app.domain import Progress, quietly
from app.pipeline.engine import exercise
from app.services.enrollment import Enrollment
from app.services.indexing import Indexing
from app.services.persons import Persons
from app.services.rebuild import prepare
from app.services.recognition import Recognition
from app.services.registry import Registry
from app.settings import Settings
from app.storage.database import Database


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
