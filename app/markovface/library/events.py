"""What a watch reports."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from markovface.api.schemas.faces import Box, Match, MatchOptions
from markovface.core.domain import DEFAULT_FPS, DEFAULT_PATIENCE
from markovface.core.limits import MAX_VIDEO_FPS


class WatchOptions(MatchOptions):
    """How a camera is followed."""

    fps: float = Field(DEFAULT_FPS, ge=1, le=MAX_VIDEO_FPS)
    patience: float = Field(DEFAULT_PATIENCE, ge=1, le=3600)
    keep: bool = False
    source: str | None = None


class VisitEvent(BaseModel):
    """Somebody has come before a camera, or has gone."""

    type: Literal["arrived", "left"]
    visit_id: str
    source: str
    time: datetime = Field(description="When the face was first seen or, for `left`, last.")
    position: float | None = Field(description="The same in seconds from the start of a file.")
    seconds: float = Field(description="How long the visit has lasted.")
    match: Match | None = Field(description="Null for a stranger.")
    box: Box
    sighting_id: str | None = Field(description="With `keep`, on `left`.")
