"""Bodies of the collection routes."""

from pydantic import BaseModel, Field

from markovface.api.schemas.common import Body, FalseMatchRate, MinFace
from markovface.core.limits import MAX_KEEP_DAYS


class CollectionChange(Body):
    """A collection's own settings. Null stands for the service's, and what is left out stays as it is."""

    false_match_rate: FalseMatchRate = None
    min_face: MinFace = None
    keep_days: int | None = Field(None, ge=1, le=MAX_KEEP_DAYS, description="How long sightings are kept.")


class NewCollection(CollectionChange):
    """A collection's name, and any settings of its own."""

    name: str


class Collection(BaseModel):
    """A list of persons that shares nothing with any other. A setting that is null is the service's."""

    name: str
    false_match_rate: float | None
    min_face: int | None
    keep_days: int | None
    persons: int
    sightings: int
    pending: int = Field(description="Sightings whose name or group may not be up to date yet.")


class CollectionPage(BaseModel):
    """Some collections, oldest first."""

    items: list[Collection]
    total: int
    next_cursor: str | None
