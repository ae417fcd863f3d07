"""The one place where settings become services."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from app.domain import Progress, Upload, quietly
from app.geometry.similarity import Similarity
from app.imaging.decode import decode
from app.pipeline.gallery import Entry, Gallery
from app.pipeline.recognizer import Query
from app.services.enrollment import Enrollment
from app.services.faces import Photo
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
        """Read the gallery, load this thread's networks, and run every kernel once on a blank photo."""
        blank = io.BytesIO()
        Image.fromarray(np.zeros((480, 640, 3), np.uint8)).save(blank, "JPEG")
        self.recognition.detect(Photo(Upload("", blank.getvalue())))
        engine, picture, place = self.registry.snapshot().engine, decode(blank.getvalue()), Similarity(60, 320 + 240j)
        face = engine.finder.general.refine(engine.finder.general.locate(picture, place))
        engine.pose.estimate(picture, place)
        features, model = engine.recognizer.learn([face])
        gallery = Gallery(Entry(str(number), "", features) for number in range(32))
        engine.recognizer.identify(face, gallery, lambda _: model, Query(shortlist=2))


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
