"""Bodies of the enrollment and person routes."""

from datetime import datetime

from pydantic import BaseModel, Field

from markovface.api.schemas.faces import Quality
from markovface.core.domain import LandmarkSource, Points
from markovface.core.limits import MAX_NAME_LENGTH


class Person(BaseModel):
    """Somebody who is enrolled."""

    id: str
    name: str
    samples: int = Field(description="How many photos are stored.")
    created_at: datetime


class Sample(BaseModel):
    """One enrolled photo."""

    id: str
    filename: str
    landmark_source: LandmarkSource
    quality: Quality | None = Field(description="Null only while the database waits to be rebuilt after an upgrade.")
    created_at: datetime


class SampleDetail(Sample):
    """One enrolled photo, with what is stored of it."""

    image: str = Field(description="The stored face region: a JPEG in base64.")
    landmarks: list[tuple[float, float]] = Field(description="76 points in MUCT order, in the pixels of `image`.")
    labelled: list[bool] = Field(description="For each point, whether a user gave it.")


class PersonDetail(BaseModel):
    """Somebody who is enrolled, with their samples."""

    id: str
    name: str
    created_at: datetime
    samples: list[Sample]


class PageOptions(BaseModel):
    """The query of GET /persons."""

    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The last page's `next_cursor`.")
    name: str = Field("", description="Only the person with exactly this name.")
    search: str = Field("", max_length=MAX_NAME_LENGTH, description="Only names that hold this, in any case.")


class PersonPage(BaseModel):
    """Some persons, oldest first."""

    items: list[Person]
    total: int
    next_cursor: str | None


class Rename(BaseModel):
    """A person's new name."""

    name: str


class Correction(BaseModel):
    """A sample's new labels."""

    points: Points = Field(description="As in a JSON landmark file, in the stored face's pixels.")


class EnrollWarning(BaseModel):
    """About a photo that was enrolled all the same."""

    code: str = Field(description="`similar_to_other_person`, `duplicate_photo` or `photos_disagree`.")
    filename: str
    detail: str


class EnrollReply(BaseModel):
    """The person after an enrollment."""

    person: Person
    samples: list[Sample] = Field(description="The photos of this request.")
    warnings: list[EnrollWarning]
