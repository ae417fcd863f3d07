"""Replies of the routes that look at a photo."""

from typing import Self

from pydantic import BaseModel, Field

from app.geometry import box as geometry
from app.pipeline import recognizer
from app.services.recognition import SeenFace


class ImageSize(BaseModel):
    width: int
    height: int


class Box(BaseModel):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, box: geometry.Box) -> Self:
        x, y = round(box.x), round(box.y)
        return cls(x=x, y=y, width=round(box.x + box.width) - x, height=round(box.y + box.height) - y)


class Pose(BaseModel):
    yaw: float = Field(description="Degrees, positive when the nose points to the image's right.")
    orientation: int = Field(ge=-4, le=4, description="The yaw in steps of 22.5°.")
    roll: float = Field(description="Degrees, clockwise. Zero for a face without landmarks.")
    confidence: float = Field(description="The probability that `orientation` is exactly right.")


class Match(BaseModel):
    person_id: str
    name: str
    confidence: float = Field(description="The probability of this name, if half of all photos show strangers.")


class Candidate(Match):
    distance: float = Field(description="d_ii: under the person's own D-ASM, or under GP-ASM outside the chain.")
    initial_probability: float | None = Field(description="π0(i)")
    probability: float | None = Field(description="π(i)")
    combined_distance: float | None = Field(description="Equation 15: d_ii (1 - π(i))")

    @classmethod
    def of(cls, candidate: recognizer.Candidate) -> Self:
        return cls.model_validate({"person_id": candidate.entry.id, "name": candidate.entry.name} | vars(candidate))


class Chain(BaseModel):
    states: list[str] = Field(description="Person ids, in bottom-up order.")
    initial: list[float]
    distances: list[list[float]] = Field(description="[i][j]: to person j under person i's alignment.")
    transition: list[list[float]]
    limit: list[float]

    @classmethod
    def of(cls, top_down: recognizer.TopDown) -> Self:
        arrays = {name: array.tolist() for name, array in vars(top_down.chain).items()}
        return cls(states=[state.id for state in top_down.states], **arrays)


class DetectedFace(BaseModel):
    box: Box
    landmarks: list[tuple[float, float]] | None = Field(description="76 points in MUCT order; null if turned too far.")
    pose: Pose

    @classmethod
    def of(cls, face: SeenFace) -> Self:
        points = face.found.alignment.points.round(2).tolist() if face.found else None
        return cls(box=Box.of(face.box), landmarks=points, pose=Pose.model_validate(face.pose, from_attributes=True))


class RecognizedFace(DetectedFace):
    match: Match | None = Field(None, description="Null for a stranger.")
    candidates: list[Candidate] = []
    chain: Chain | None = Field(None, description="With `explain`, if a chain ran.")

    @classmethod
    def of(cls, face: SeenFace, *, explain: bool = False) -> Self:
        reply = super().of(face)
        if found := face.found:
            reply.candidates = [Candidate.of(candidate) for candidate in found.candidates]
            reply.match = Match.model_validate(vars(reply.candidates[0])) if found.accepted else None
            reply.chain = Chain.of(found.top_down) if explain and found.top_down else None
        return reply


class DetectReply(BaseModel):
    image: ImageSize
    faces: list[DetectedFace]


class RecognizeReply(BaseModel):
    image: ImageSize
    faces: list[RecognizedFace]


class VerifyReply(BaseModel):
    match: bool = Field(description="Whether it is the same person, at the service's false match rate.")
    confidence: float
    distance: float
    box: Box = Field(description="The face in `image` that was compared.")
