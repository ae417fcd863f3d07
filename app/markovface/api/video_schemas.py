"""Replies of POST /videos/index. Times are seconds from the start of the video."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from markovface.api.face_schemas import Box, Match
from markovface.api.problems import Problem
from markovface.services.indexing import IndexedTrack


class Frame(BaseModel):
    time: float
    box: Box
    yaw: float = Field(description="Smoothed over the track.")
    orientation: int


class Segment(BaseModel):
    start: float
    end: float
    orientation: int


class Track(BaseModel):
    match: Match | None = Field(description="Null for a stranger.")
    start: float
    end: float
    frames: list[Frame]
    segments: list[Segment]

    @classmethod
    def of(cls, track: IndexedTrack) -> Self:
        return cls(
            match=Match.of(track.match) if track.match else None,
            start=round(track.start, 3),
            end=round(track.end, 3),
            frames=[
                Frame(time=round(f.time, 3), box=Box.of(f.box), yaw=round(f.yaw, 1), orientation=f.orientation)
                for f in track.frames
            ],
            segments=[
                Segment(start=round(s.start, 3), end=round(s.end, 3), orientation=s.orientation) for s in track.segments
            ],
        )


class VideoIndex(BaseModel):
    duration: float
    tracks: list[Track] = Field(description="In the order of their start.")

    @classmethod
    def of(cls, duration: float, tracks: list[Track]) -> Self:
        return cls(duration=round(duration, 3), tracks=sorted(tracks, key=lambda t: (t.start, t.frames[0].box.x)))


class Event(BaseModel):
    """One line of the stream. The last is `done` or `error`."""

    type: Literal["progress", "track", "done", "error"]
    time: float | None = None
    duration: float | None = None
    track: Track | None = None
    error: Problem | None = None
