"""What the bodies of several routes share."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from markovface.core.limits import MAX_FALSE_MATCH_RATE, MAX_MIN_FACE, YEARS


def _with_plus(value: object) -> object:
    """In a query, the plus of an offset arrives as a space unless it was encoded."""
    return re.sub(r"(:\d\d:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", value) if isinstance(value, str) else value


def _in_utc(time: datetime) -> datetime:
    if time.year not in YEARS or time.astimezone(UTC).year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return time.astimezone(UTC)


Time = Annotated[AwareDatetime, BeforeValidator(_with_plus), AfterValidator(_in_utc)]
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
