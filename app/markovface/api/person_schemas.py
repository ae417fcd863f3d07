"""Bodies of the enrollment and person routes."""

import base64
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from markovface.core import domain
from markovface.services.enrollment import Enrolled
from markovface.vision.labels.points import Point


class Person(BaseModel):
    id: str
    name: str
    samples: int = Field(description="How many photos are stored.")
    created_at: datetime

    @classmethod
    def of(cls, person: domain.Person) -> Self:
        return cls.model_validate(person, from_attributes=True)


class Sample(BaseModel):
    id: str
    filename: str
    landmark_source: domain.LandmarkSource
    created_at: datetime

    @classmethod
    def of(cls, sample: domain.Sample) -> Self:
        source = sample.face.landmark_source
        return cls(id=sample.id, filename=sample.filename, landmark_source=source, created_at=sample.created_at)


class SampleDetail(Sample):
    image: str = Field(description="The stored face region: a JPEG in base64.")
    landmarks: list[tuple[float, float]] = Field(description="76 points in MUCT order, in the pixels of `image`.")
    labelled: list[bool] = Field(description="For each point, whether a user gave it.")

    @classmethod
    def of(cls, sample: domain.Sample) -> Self:
        return cls(
            **Sample.of(sample).model_dump(),
            image=base64.b64encode(sample.face.image).decode(),
            landmarks=sample.face.points.round(2).tolist(),
            labelled=sample.face.labelled.tolist(),
        )


class PersonDetail(BaseModel):
    id: str
    name: str
    created_at: datetime
    samples: list[Sample]


class PersonPage(BaseModel):
    items: list[Person]
    total: int
    next_cursor: str | None


class Rename(BaseModel):
    name: str


class Correction(BaseModel):
    points: list[Point] | dict[str, Point] = Field(
        description="As in a JSON landmark file, in the stored face's pixels."
    )


class EnrollWarning(BaseModel):
    code: str = Field(description="`similar_to_other_person`, `duplicate_photo` or `photos_disagree`.")
    detail: str


class EnrollReply(BaseModel):
    person: Person
    samples: list[Sample] = Field(description="The photos of this request.")
    warnings: list[EnrollWarning]

    @classmethod
    def of(cls, enrolled: Enrolled) -> Self:
        return cls(
            person=Person.of(enrolled.person),
            samples=[Sample.of(sample) for sample in enrolled.samples],
            warnings=[EnrollWarning(code=w.code, detail=w.detail) for w in enrolled.warnings],
        )
