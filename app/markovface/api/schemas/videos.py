"""Options and replies of POST /videos/index. Times are seconds from the start of the video."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, Field

from markovface.api.schemas.faces import Box, KeepOptions, Match
from markovface.api.schemas.problems import Problem
from markovface.core.domain import DEFAULT_FPS, Reason
from markovface.core.limits import MAX_VIDEO_FPS

NDJSON = "application/x-ndjson"


class VideoOptions(KeepOptions):
    """The query of POST /videos/index."""

    fps: float = Field(DEFAULT_FPS, ge=0.01, le=MAX_VIDEO_FPS, description="Frames looked at a second.")
    stills: bool = Field(
        False, description="Adds small pictures to a stream's progress, for a client without a player."
    )


class Frame(BaseModel):
    """A track's face in one frame."""

    time: float
    box: Box
    yaw: float = Field(description="Smoothed over the track.")
    orientation: int
    pitch: float = Field(description="Smoothed over the track.")


class Segment(BaseModel):
    """A stretch of a track in which the head keeps one orientation."""

    start: float
    end: float
    orientation: int


class Track(BaseModel):
    """One face in one shot."""

    match: Match | None = Field(description="Null for a stranger.")
    reason: Reason | None = Field(description="Why `match` is null.")
    start: float
    end: float
    frames: list[Frame]
    segments: list[Segment]
    sighting_id: str | None = Field(description="With `keep`, unless the track is past the collection's `keep_days`.")


class Event(BaseModel):
    """One line of the stream. The last is `done` or `error`."""

    type: Literal["progress", "track", "done", "error"]
    time: float | None = None
    duration: float | None = None
    still: str | None = Field(None, description="The picture at `time`: a JPEG in base64.")
    size: tuple[int, int] | None = Field(None, description="With `still`: the width and height that boxes refer to.")
    min_face: int | None = None
    skipped_frames: int | None = None
    track: Track | None = None
    error: Problem | None = None


class VideoIndex(BaseModel):
    """Who is on screen in a video, when, and facing where."""

    duration: float
    min_face: int | None = Field(description="The height of the smallest face sought, in pixels.")
    skipped_frames: int = Field(description="Damaged ones, which could not be decoded.")
    tracks: list[Track] = Field(description="In the order of their start.")

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        """From a whole stream."""
        duration, min_face, skipped, tracks = 0.0, None, 0, []
        for event in events:
            skipped += event.skipped_frames or 0
            tracks += [event.track] if event.track else []
            duration, min_face = event.duration or duration, event.min_face or min_face
        tracks.sort(key=lambda track: (track.start, track.frames[0].box.x))
        return cls(duration=duration, min_face=min_face, skipped_frames=skipped, tracks=tracks)
