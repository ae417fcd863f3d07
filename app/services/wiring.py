"""The one place where settings become objects."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from app.domain import Progress, quietly
from app.imaging.picture import Picture
from app.pipeline.models import ModelStore
from app.pose.observations import place_of
from app.resources import models_folder
from app.services.enrollment import Enrollment
from app.services.persons import Persons
from app.services.rebuild import prepare
from app.services.recognition import Recognition
from app.services.registry import Registry
from app.settings import Settings
from app.storage.database import Database


@dataclass(frozen=True)
class Services:
    registry: Registry
    recognition: Recognition
    enrollment: Enrollment
    persons: Persons

    def warm_up(self) -> None:
        """Load this thread's cascades, compile or load the kernels, and read the gallery."""
        picture = Picture(np.zeros((64, 64), np.uint8))
        self.recognition.finder.find(picture)
        self.recognition.pose.estimate(picture, place_of(picture.bounds))
        self.registry.snapshot()


def model_store(settings: Settings) -> ModelStore:
    return ModelStore.open(settings.trained_models or models_folder())


def single_threaded_libraries() -> None:
    """Photos are worked on side by side. Threads inside BLAS or OpenCV would only compete with that."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


@contextmanager
def open_storage(settings: Settings) -> Iterator[tuple[Database, Registry]]:
    store = model_store(settings)
    with closing(Database(settings)) as database:
        yield database, Registry(database, store, settings.false_match_rate)


@contextmanager
def open_services(settings: Settings, progress: Progress = quietly) -> Iterator[Services]:
    single_threaded_libraries()
    with open_storage(settings) as (database, registry):
        prepare(database, registry, settings.features, progress)
        finder = registry.store.finder(settings.min_face_size)
        recognition = Recognition(database, registry, finder, registry.store.pose())
        enrollment = Enrollment(database, registry, recognition)
        yield Services(registry, recognition, enrollment, Persons(database, registry, finder))
