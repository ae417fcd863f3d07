"""Bodies of the enrollment and person routes."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from markovface.api.schemas.common import Body, Paging
from markovface.api.schemas.faces import Quality
from markovface.core.domain import LandmarkSource, Metadata, PersonOrder, Points, Select
from markovface.core.limits import MAX_NAME_LENGTH


class Person(BaseModel):
    """Somebody who is enrolled."""

    id: str
    name: str
    external_id: str | None
    metadata: Metadata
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
    landmarks: list[tuple[float, float] | None] = Field(
        description="76 points in MUCT order, in the pixels of `image`. In a profile, all but five may be null."
    )
    labelled: list[bool] = Field(description="For each point, whether a user gave it.")


class PersonDetail(BaseModel):
    """Somebody who is enrolled, with their samples."""

    id: str
    name: str
    external_id: str | None
    metadata: Metadata
    created_at: datetime
    samples: list[Sample]


class PageOptions(Paging):
    """The query of GET /persons."""

    cursor: str = Field(
        "", pattern=r"^([0-9]{1,18}(\.([0-9a-f]{2})*)?)?$", description="The last page's `next_cursor`."
    )
    sort: PersonOrder = PersonOrder.OLDEST
    name: str = Field("", description="Only those with exactly this name.")
    external_id: str | None = Field(None, description="Only the person with this external id.")
    search: str = Field("", max_length=MAX_NAME_LENGTH, description="Only names that hold this, in any case or accent.")


class PersonPage(BaseModel):
    """Some persons."""

    items: list[Person]
    total: int
    next_cursor: str | None


class NewPerson(Body):
    """A person without photos yet."""

    name: str
    external_id: str | None = Field(None, description="Your own id, unique in the collection.")
    metadata: Metadata | None = Field(None, description="Any JSON object of up to 16 KB.")


class PersonChange(Body):
    """What is left out stays. Null removes the external id or the metadata, which is always replaced whole."""

    name: str | None = None
    external_id: str | None = None
    metadata: Metadata | None = None


class Merge(Body):
    """Who joins the person of the path."""

    person_id: str


class Correction(Body):
    """A sample's new labels."""

    points: Points = Field(description="As in a JSON landmark file, in the stored face's pixels.")


@dataclass(frozen=True)
class EnrollFields:
    """The form of POST /enroll, without its files."""

    name: str | None
    person_id: str | None
    external_id: str | None
    metadata: str | None  # JSON
    box: str | None
    select: Select
    force: bool


class EnrollWarning(BaseModel):
    """About an enrollment that was made all the same."""

    code: str = Field(description="`similar_to_other_person`, `duplicate_photo`, `photos_disagree` or `name_differs`.")
    filename: str | None = Field(description="Null if it is about no one file.")
    detail: str


class EnrollReply(BaseModel):
    """The person after an enrollment."""

    person: Person
    samples: list[Sample] = Field(description="The photos of this request.")
    warnings: list[EnrollWarning]
