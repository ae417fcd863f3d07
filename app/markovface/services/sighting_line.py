"""A sighting's line in an export."""

from dataclasses import astuple, replace
from datetime import UTC, datetime
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from markovface.core.arrays import Array
from markovface.core.domain import Point, StoredFace
from markovface.core.errors import InputError
from markovface.core.limits import MAX_VISIT_SECONDS
from markovface.core.names import clean_source
from markovface.pipeline.engine import Engine
from markovface.pipeline.sighting import Capture, Occasion, Sighting
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.landmarks import COUNT, FIVE
from markovface.vision.pose.estimator import Pose

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_Seconds = Annotated[float, Field(ge=0, le=MAX_VISIT_SECONDS)]
Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]
Moment = Annotated[AwareDatetime, Field(gt=datetime(2, 1, 1, tzinfo=UTC), lt=datetime(9990, 1, 1, tzinfo=UTC))]


def _whole_or_five(points: list[Point]) -> list[Point]:
    if any(points[index] is None for index in FIVE):
        raise ValueError("A point is missing.")
    return points


Shape = Annotated[
    list[tuple[Pixels, Pixels] | None], Field(min_length=COUNT, max_length=COUNT), AfterValidator(_whole_or_five)
]


def shape_of(points: list[Point]) -> Array:
    return np.array([point or (np.nan, np.nan) for point in points])


class SightingLine(BaseModel):
    """All that cannot be derived again from the crop."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    sighting: Id
    source: str
    origin: str = Field(pattern="^[0-9a-f]{64}$")
    seen_at: Moment
    start: _Seconds | None = None
    end: _Seconds | None = None
    is_visit: bool = False
    box: tuple[Pixels, Pixels, Pixels, Pixels]
    pose: tuple[FiniteFloat, Annotated[int, Field(ge=-4, le=4)], FiniteFloat, FiniteFloat]
    pitch: FiniteFloat | None = None
    is_face: bool = True
    person_id: Id | None = None
    confidence: float | None = Field(None, ge=0, le=1)
    confirmed: bool = False
    rejected: list[Id] = []  # persons
    group_id: str | None = Field(None, pattern="^[0-7][0-9a-f]{15}$")
    apart: bool = False
    points: Shape
    image: bytes

    @classmethod
    def of(cls, one: Sighting, face: StoredFace, rejected: list[str]) -> Self:
        *pose, pitch = astuple(one.pose)
        own = {"sighting": one.id, "box": astuple(one.box), "pose": pose, "pitch": pitch, "rejected": rejected}
        named = vars(one.match) if one.match else {}
        return cls.model_validate(
            vars(one) | vars(one.occasion) | named | own | {"points": face.listed_points, "image": face.image}
        )

    def face(self) -> StoredFace:
        return StoredFace(self.image, shape_of(self.points), np.zeros(COUNT, bool))

    def capture(self, engine: Engine) -> Capture:
        occasion = Occasion(self.source, self.origin, self.seen_at, self.start, self.end, self.is_visit)
        face, pose = self.face(), Pose(*self.pose, self.pitch)
        seen = replace(engine.observe_stored(face), box=Box(*self.box), pose=pose, is_face=self.is_face)
        return Capture(occasion, face, seen)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        try:
            clean_source(self.source)
        except InputError as error:
            raise ValueError(error.detail) from None
        if (self.start is None) != (self.end is None):
            raise ValueError("A time is missing.")
        return self
