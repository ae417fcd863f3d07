"""From a face in a picture to a plain record of it."""

from dataclasses import dataclass

from markovface.core.arrays import Array
from markovface.core.domain import Quality
from markovface.core.timing import stage
from markovface.pipeline.fitting import Face
from markovface.vision import quality
from markovface.vision.features.base import Embedder
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.records import FaceFeatures
from markovface.vision.pose.estimator import Pose, PoseEstimator
from markovface.vision.quality import Assessor


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """All that was measured of one face. It holds no photo, so it can be kept, compared and sent."""

    box: Box
    log_odds: float  # of a face, by the detector and the fit of the shape
    landmarks: Array  # (76, 2) GP-ASM's, in the photo's pixels; NaN but for five points if no shape fitted
    pose: Pose
    quality: Quality
    features: FaceFeatures | None  # None if the features need a shape, and none fitted
    is_face: bool  # False if a closer look says that the detector took an object for a face

    @property
    def aligned(self) -> bool:
        return bool(landmarks.known(self.landmarks).all())


@dataclass(frozen=True, eq=False)
class Observer:
    """Measures the pose, the quality and the features of faces that were found. Threads may share one."""

    pose: PoseEstimator
    assessor: Assessor
    embedder: Embedder
    scorer: Scorer

    def observe(self, face: Face, pose: Pose | None = None) -> FaceObservation:
        """`pose` is the face's, if the caller already has it."""
        marks, features = face.marks, None
        pose = pose or self.pose_of(face)
        with stage("quality"):
            assessment = self.assessor.assess(quality.measure(marks, pose.yaw))
        if self.can_embed(face):
            with stage("features"):
                features = self.scorer.describe(assessment, self.embedder.embed(marks.frame, marks.shape[None]))
        rating = Quality(features.quality if features else 0, quality.problems(assessment.values))
        is_face = assessment.is_face(face.log_odds)
        return FaceObservation(face.box, face.log_odds, marks.points, pose, rating, features, is_face)

    def pose_of(self, face: Face) -> Pose:
        with stage("pose"):
            return self.pose.estimate(face.marks.frame.picture, face.place)

    def can_embed(self, face: Face) -> bool:
        return not (face.marks.partial and self.embedder.needs_shape)
