"""Options and bodies of the sighting and group routes."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from markovface.api.schemas.common import Body, Paging, Time
from markovface.api.schemas.faces import Box, ImageSize, Match, MatchOptions, Pose, Quality
from markovface.core.domain import Metadata
from markovface.core.limits import MAX_FOUND, MAX_STAMPS

Cursor = Annotated[str, Field(pattern=r"^([0-9]{1,18}\.[0-9]{1,18})?$", description="The last page's `next_cursor`.")]
Pending = Annotated[int, Field(description="The collection's sightings whose name or group may not be up to date yet.")]


class Whereabouts(BaseModel):
    """Where and when. Both times are included."""

    source: str | None = Field(None, min_length=1, description="Exactly this one.")
    source_prefix: str | None = Field(None, min_length=1, description="Those that begin so, such as a folder's.")
    since: Time | None = None
    until: Time | None = None


class SightingFilter(Whereabouts):
    """Which sightings are meant."""

    person_id: str | None = None
    group_id: str | None = None
    named: bool | None = None


class SightingPageOptions(SightingFilter, Paging):
    """The query of GET /sightings."""

    cursor: Cursor = ""
    sort: Literal["oldest", "newest"] = Field("oldest", description="By `seen_at`.")


class FindOptions(Whereabouts, MatchOptions):
    """The query of POST /sightings/search."""

    limit: int = Field(100, ge=1, le=MAX_FOUND)


class Sighting(BaseModel):
    """A face that was kept: one of a photo, a track of a video, or a visit before a camera."""

    id: str
    source: str
    seen_at: datetime
    start: float | None = Field(description="Seconds into the video. Zero for a visit, and null for a photo.")
    end: float | None
    match: Match | None
    confirmed: bool = Field(description="Whether a user gave the name.")
    group_id: str | None = Field(description="Null for a named or a lone sighting.")
    box: Box
    pose: Pose
    quality: Quality


class SightingPage(BaseModel):
    """Some sightings."""

    items: list[Sighting]
    total: int
    next_cursor: str | None
    pending: Pending


class FoundSighting(Sighting):
    """A sighting of the face that was searched for."""

    stranger_rate: float = Field(description="The share of strangers who are as like this one sighting.")


class FindReply(BaseModel):
    """Where else a face was seen."""

    image: ImageSize
    box: Box = Field(description="The face that was searched for.")
    quality: Quality
    false_match_rate: float = Field(description="The most share of searches for somebody never seen that find any.")
    items: list[FoundSighting] = Field(description="Surest first.")


class SightingChange(Body):
    """A correction."""

    person_id: str | None = Field(description="Null says that it is not the person of its name, or of its group.")


class Stamps(Body):
    """Files that are about to be sent with `keep`."""

    stamps: dict[str, str] = Field(max_length=MAX_STAMPS, description="Each one's `stamp`, by its `source`.")


class KnownSources(BaseModel):
    """Those that have been kept with the same stamp, and need not be sent."""

    sources: list[str]


class GroupPageOptions(Paging):
    """The query of GET /groups."""

    cursor: Cursor = ""


class Group(BaseModel):
    """Unnamed sightings that are one person."""

    id: str
    size: int
    first_seen: datetime
    last_seen: datetime
    cover: str = Field(description="The id of its best sighting.")


class GroupPage(BaseModel):
    """Some groups, largest first."""

    items: list[Group]
    total: int
    next_cursor: str | None
    pending: Pending


class GroupMerge(Body):
    """Which group joins that of the path."""

    group_id: str


class GroupName(Body):
    """Whom a group shows, as in POST /enroll."""

    name: str | None = None
    person_id: str | None = None
    external_id: str | None = None
    metadata: Metadata | None = None
    force: bool = Field(False, description="Accept faces that do not pass as a person who has samples already.")
