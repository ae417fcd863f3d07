"""What the bodies of several routes share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from markovface.core.limits import MAX_FALSE_MATCH_RATE, MAX_MIN_FACE

MinFace = Annotated[int | None, Field(ge=1, le=MAX_MIN_FACE, description="The smallest face to seek, in pixels.")]
FalseMatchRate = Annotated[
    float | None, Field(gt=0, le=MAX_FALSE_MATCH_RATE, description="The most share of strangers who get a name.")
]


class Body(BaseModel):
    """The JSON of a request. A key that it does not know is refused."""

    model_config = ConfigDict(extra="forbid")


class Paging(BaseModel):
    """The query of a list."""

    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The last page's `next_cursor`.")
