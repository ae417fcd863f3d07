"""CompreFace's request options and replies."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from fastapi import Query
from pydantic import BaseModel
from scipy.special import expit

from markovface.api import replies
from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification
from markovface.services.recognition import F, Scene
from markovface.vision.geometry import landmarks

_ACCEPTED, _REJECTED = 0.6, 0.39


class Box(BaseModel):
    probability: float
    x_min: int
    y_min: int
    x_max: int
    y_max: int

    @classmethod
    def of(cls, face: FaceObservation) -> Self:
        box, probability = replies.box(face.box), round(float(expit(face.log_odds)), 5)
        return cls(probability=probability, x_min=box.x, y_min=box.y, x_max=box.x + box.width, y_max=box.y + box.height)


class Pose(BaseModel):
    yaw: float
    roll: float


class Detected(BaseModel):
    box: Box
    landmarks: list[tuple[int, int]] | None = None
    pose: Pose | None = None


class Similar(BaseModel):
    subject: str
    similarity: float


class Recognized(Detected):
    subjects: list[Similar]


class Compared(Detected):
    similarity: float
    subject: str | None = None


class Verified(BaseModel):
    source_image_face: Detected
    face_matches: list[Compared]


class Detections(BaseModel):
    result: list[Detected]


class Recognitions(BaseModel):
    result: list[Recognized]


class Comparisons(BaseModel):
    result: list[Compared]


class Verifications(BaseModel):
    result: list[Verified]


class Subject(BaseModel):
    subject: str


class Subjects(BaseModel):
    subjects: list[str]


class Example(Subject):
    image_id: str


class Examples(BaseModel):
    faces: list[Example]
    page_number: int
    page_size: int
    total_pages: int
    total_elements: int


class Deleted(BaseModel):
    deleted: int


class Updated(BaseModel):
    updated: bool


@dataclass
class Options:
    limit: Annotated[int, Query(ge=0, description="The most faces, largest first. 0 is all.")] = 0
    det_prob_threshold: Annotated[float, Query(ge=0, le=1)] = 0
    face_plugins: Annotated[str, Query(description="`landmarks` and `pose`. Others are ignored.")] = ""

    def chosen(self, scene: Scene[F]) -> list[F]:
        seen = (one.face if isinstance(one, Identification) else one for one in scene.faces)
        if faces := [
            one for one, face in zip(scene.faces, seen, strict=True) if expit(face.log_odds) >= self.det_prob_threshold
        ]:
            return faces[: self.limit or None]
        raise InputError("no_face", "No face was found.")

    def fields(self, face: FaceObservation, points: Array) -> dict[str, Any]:
        """Those of `Detected`, with five of the face's 76 points."""
        plugins = {name.strip() for name in self.face_plugins.split(",")}
        return {
            "box": Box.of(face),
            "landmarks": points[landmarks.FIVE].round().astype(int).tolist() if "landmarks" in plugins else None,
            "pose": Pose(yaw=face.pose.yaw, roll=face.pose.roll) if "pose" in plugins else None,
        }


def similarities(found: Identification) -> list[float]:
    """Clients apply thresholds of their own, from 0.4 to 0.6. A match lies above those, and the rest below."""
    scores = [_REJECTED * candidate.confidence for candidate in found.candidates]
    if found.match:
        scores[0] = _ACCEPTED + (1 - _ACCEPTED) * found.candidates[0].confidence
    return [round(score, 5) for score in scores]
