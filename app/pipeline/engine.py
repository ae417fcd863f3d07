"""Everything that looks at a photo, as the settings choose it for one kind of features."""

from dataclasses import dataclass

from app.domain import DetectorKind, FeatureKind
from app.pipeline.finder import FaceFinder
from app.pipeline.models import ModelStore
from app.pipeline.recognizer import Recognizer
from app.pose.estimator import PoseEstimator
from app.resources import models_folder
from app.settings import Settings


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
