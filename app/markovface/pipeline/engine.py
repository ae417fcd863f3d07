"""Everything that looks at a photo, as the settings choose it for one kind of features."""

import io
from dataclasses import dataclass

from PIL import Image

from markovface.core.domain import DetectorKind, FeatureKind
from markovface.core.resources import models_folder
from markovface.core.settings import Settings
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.models import ModelStore
from markovface.pipeline.recognizer import Query, Recognizer
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.pose.estimator import PoseEstimator


@dataclass(frozen=True, eq=False)
class Engine:
    finder: FaceFinder
    pose: PoseEstimator
    recognizer: Recognizer


def model_store(settings: Settings) -> ModelStore:
    return ModelStore.open(settings.trained_models or models_folder(), settings.model_dir)


def build_engine(store: ModelStore, settings: Settings, kind: FeatureKind) -> Engine:
    detector, rate = (DetectorKind.YUNET, 0.001) if kind is FeatureKind.SFACE else (DetectorKind.HAAR, 0.01)
    return Engine(
        store.finder(settings.min_face_size, settings.detector or detector),
        store.pose(settings.pose_model),
        store.recognizer(kind, settings.false_match_rate or rate),
    )


def exercise(engine: Engine) -> None:
    """Runs every step on a blank photo, which loads this thread's networks and compiles or loads the kernels."""
    Image.new("RGB", (640, 480)).save(blank := io.BytesIO(), "JPEG")
    picture, place, general = decode(blank.getvalue()), Similarity(60, 320 + 240j), engine.finder.general
    engine.finder.find(picture)
    engine.pose.estimate(picture, place)
    face = general.refine(general.locate(picture, place))
    features, model = engine.recognizer.learn([face])
    gallery = Gallery(Entry(str(number), "", features) for number in range(32))
    engine.recognizer.identify(face, gallery, lambda _: model, Query(shortlist=2))
