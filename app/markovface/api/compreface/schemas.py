"""CompreFace's request options and replies. The prefix keeps their names apart from ours in the OpenAPI document."""

from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from fastapi import Query, UploadFile
from pydantic import BaseModel
from scipy.special import expit

from markovface.api import replies
from markovface.api.schemas.common import MinFace
from markovface.api.uploads import read_upload
from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification
from markovface.services.faces import WHOLE_PHOTO, Photo, Scene
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box

F = TypeVar("F", FaceObservation, Identification)

# CompreFace's clients apply thresholds of their own, from 0.4 to 0.6.
_LOWEST_MATCH_SIMILARITY = 0.6
_HIGHEST_OTHER_SIMILARITY = 0.39
_PADDING = 0.21, 0.10  # of our box's width and height, on each side. Clients drop a face by the area of its box


class CompreFaceBox(BaseModel):
    """A face's rectangle in pixels, with the probability that it is a face."""

    probability: float
    x_min: int
    y_min: int
    x_max: int
    y_max: int

    @classmethod
    def of(cls, face: FaceObservation, scene: Scene[Any]) -> Self:
        across, down = _PADDING[0] * face.box.width, _PADDING[1] * face.box.height
        padded = Box(face.box.x - across, face.box.y - down, face.box.width + 2 * across, face.box.height + 2 * down)
        box = replies.box(padded.intersection(Box(0, 0, scene.width, scene.height)))
        probability = round(_probability(face), 5)
        return cls(probability=probability, x_min=box.x, y_min=box.y, x_max=box.x + box.width, y_max=box.y + box.height)


class CompreFacePose(BaseModel):
    """Which way a head is turned, in degrees."""

    pitch: float | None
    yaw: float
    roll: float


class CompreFaceDetected(BaseModel):
    """One face of a photo. `face_plugins` asks for its landmarks and pose."""

    box: CompreFaceBox
    landmarks: list[tuple[int, int]] | None = None
    pose: CompreFacePose | None = None


class CompreFaceSimilar(BaseModel):
    """A subject whom a face may show."""

    subject: str
    similarity: float


class CompreFaceRecognized(CompreFaceDetected):
    """A face, with the subjects that are most like it."""

    subjects: list[CompreFaceSimilar]


class CompreFaceCompared(CompreFaceDetected):
    """A face, with how like the reference it is."""

    similarity: float
    subject: str | None = None


class CompreFaceVerified(BaseModel):
    """The face of the source image, against each face of the target image."""

    source_image_face: CompreFaceDetected
    face_matches: list[CompreFaceCompared]


class CompreFaceDetections(BaseModel):
    """The reply to a detection."""

    result: list[CompreFaceDetected]


class CompreFaceRecognitions(BaseModel):
    """The reply to a recognition."""

    result: list[CompreFaceRecognized]


class CompreFaceComparisons(BaseModel):
    """The reply to a verification against a stored example."""

    result: list[CompreFaceCompared]


class CompreFaceVerifications(BaseModel):
    """The reply to a verification of two photos."""

    result: list[CompreFaceVerified]


class CompreFaceSubject(BaseModel):
    """A person's name."""

    subject: str


class CompreFaceSubjects(BaseModel):
    """Every person's name."""

    subjects: list[str]


class CompreFaceExample(CompreFaceSubject):
    """One enrolled photo."""

    image_id: str


class CompreFaceExamples(BaseModel):
    """A page of enrolled photos."""

    faces: list[CompreFaceExample]
    page_number: int
    page_size: int
    total_pages: int
    total_elements: int


class CompreFaceDeleted(BaseModel):
    """How many were erased."""

    deleted: int


class CompreFaceUpdated(BaseModel):
    """Whether a subject was renamed."""

    updated: bool


@dataclass
class Options:
    """The query that all routes with a photo share."""

    limit: Annotated[int, Query(ge=0, description="The most faces, largest first. 0 is all.")] = 0
    det_prob_threshold: Annotated[float, Query(ge=0, le=1)] = 0
    face_plugins: Annotated[str, Query(description="`landmarks` and `pose`. Others are ignored.")] = ""
    min_face: Annotated[MinFace, Query()] = None
    detect_faces: Annotated[bool, Query(description="False says that the whole image is one face.")] = True

    def photo(self, file: UploadFile) -> Photo:
        return Photo(read_upload(file), box=None if self.detect_faces else WHOLE_PHOTO, min_face=self.min_face)

    def chosen(self, scene: Scene[F]) -> list[F]:
        """The faces that the caller asked for. To CompreFace, none at all is an error."""
        if faces := [
            one for one in scene.faces if not self.detect_faces or _probability(one) >= self.det_prob_threshold
        ]:
            return faces[: self.limit or None]
        raise InputError("no_face", "No face was found.")

    def fields(self, face: FaceObservation, points: Array, scene: Scene[Any]) -> dict[str, Any]:
        """Those of `CompreFaceDetected`, with five of the face's 76 points."""
        plugins = {name.strip() for name in self.face_plugins.split(",")}
        return {
            "box": CompreFaceBox.of(face, scene),
            "landmarks": points[landmarks.FIVE].round().astype(int).tolist() if "landmarks" in plugins else None,
            "pose": CompreFacePose.model_validate(vars(face.pose)) if "pose" in plugins else None,
        }


def similarities(found: Identification) -> list[float]:
    """One for each candidate. A match lies above any threshold that a client applies, and the rest below."""
    scores = [_HIGHEST_OTHER_SIMILARITY * candidate.confidence for candidate in found.candidates]
    if found.match:
        scores[0] = _LOWEST_MATCH_SIMILARITY + (1 - _LOWEST_MATCH_SIMILARITY) * found.candidates[0].confidence
    return [round(score, 5) for score in scores]


def _probability(face: FaceObservation | Identification) -> float:
    """That it is a face at all."""
    return float(expit((face.face if isinstance(face, Identification) else face).log_odds))
