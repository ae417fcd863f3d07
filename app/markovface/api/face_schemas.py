"""Replies of the routes that look at a photo."""

from typing import Self

from pydantic import BaseModel, Field

from markovface.core.arrays import Array
from markovface.pipeline import recognizer
from markovface.services.recognition import Scene, SeenFace
from markovface.vision.geometry import box as geometry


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
    roll: float = Field(description="Degrees, clockwise.")
    confidence: float = Field(description="The probability that `orientation` is exactly right.")


class Match(BaseModel):
    person_id: str
    name: str
    confidence: float = Field(description="The probability of this name, if half of all photos show strangers.")

    @classmethod
    def of(cls, candidate: recognizer.Candidate) -> Self:
        return cls.model_validate({"person_id": candidate.entry.id, "name": candidate.entry.name} | vars(candidate))


class Candidate(Match):
    distance: float = Field(description="d_ii: under the person's own D-ASM, or under GP-ASM outside the chain.")
    initial_probability: float | None = Field(description="π0(i)")
    probability: float | None = Field(description="π(i)")
    combined_distance: float | None = Field(description="Equation 15: d_ii (1 - π(i))")


class Chain(BaseModel):
    states: list[str] = Field(description="Person ids, in bottom-up order.")
    initial: list[float]
    distances: list[list[float]] = Field(description="[i][j]: to person j under person i's alignment.")
    transition: list[list[float]]
    limit: list[float]
    alignments: list[list[tuple[float, float]]] = Field(description="Each state's landmarks.")

    @classmethod
    def of(cls, top_down: recognizer.TopDown, points: Array) -> Self:
        arrays = {name: array.tolist() for name, array in vars(top_down.chain).items()}
        return cls(states=[state.id for state in top_down.states], alignments=points.round(2).tolist(), **arrays)


class DetectedFace(BaseModel):
    box: Box
    landmarks: list[tuple[float, float]] | None = Field(description="76 points in MUCT order; null if turned too far.")
    pose: Pose

    @classmethod
    def of(cls, face: SeenFace) -> Self:
        points = None if face.found.alignment.partial else face.found.alignment.points.round(2).tolist()
        return cls(box=Box.of(face.face.box), landmarks=points, pose=Pose.model_validate(vars(face.pose)))


class RecognizedFace(DetectedFace):
    match: Match | None = Field(None, description="Null for a stranger.")
    candidates: list[Candidate] = []
    chain: Chain | None = Field(None, description="With `explain`, if a chain ran.")

    @classmethod
    def of(cls, face: SeenFace, *, explain: bool = False) -> Self:
        reply, found = super().of(face), face.found
        reply.candidates = [Candidate.of(candidate) for candidate in found.candidates]
        reply.match = Match.of(found.candidates[0]) if found.accepted else None
        if explain and found.top_down:
            reply.chain = Chain.of(found.top_down, found.alignment.frame.to_image(found.top_down.shapes))
        return reply


class DetectReply(BaseModel):
    image: ImageSize
    faces: list[DetectedFace]

    @classmethod
    def of(cls, scene: Scene) -> Self:
        faces = [DetectedFace.of(face) for face in scene.faces]
        return cls(image=ImageSize(width=scene.width, height=scene.height), faces=faces)


class RecognizeReply(BaseModel):
    image: ImageSize
    faces: list[RecognizedFace]

    @classmethod
    def of(cls, scene: Scene, *, explain: bool = False) -> Self:
        faces = [RecognizedFace.of(face, explain=explain) for face in scene.faces]
        return cls(image=ImageSize(width=scene.width, height=scene.height), faces=faces)


class VerifyReply(BaseModel):
    match: bool = Field(description="Whether it is the same person, at the service's false match rate.")
    confidence: float
    distance: float
    box: Box = Field(description="The face in `image` that was compared.")
