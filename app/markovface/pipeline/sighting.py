"""A face that a user asked us to keep, with where and when it was seen."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from markovface.core.domain import Quality, StoredFace
from markovface.pipeline.observation import FaceObservation
from markovface.vision.geometry.box import Box
from markovface.vision.pose.estimator import Pose


@dataclass(frozen=True)
class Occasion:
    """Where and when a face was seen: in a photo, on a track of a video, or on a visit before a camera."""

    source: str  # the caller's own text
    origin: str  # a hash of the source and the file, which tells whether it comes again
    seen_at: datetime
    start: float | None = None  # seconds into the video. A visit starts at zero, and a photo has neither
    end: float | None = None
    is_visit: bool = False

    @property
    def until(self) -> datetime:
        return self.seen_at + timedelta(seconds=(self.end or 0) - (self.start or 0))

    def coincides(self, other: "Occasion") -> bool:
        """Whether two faces were in view together, and so are two people."""
        if self.origin == other.origin:
            if self.start is None or other.start is None or self.start == other.start:
                return True
            return max(self.start, other.start) < min(self.end or 0, other.end or 0)
        overlap = max(self.seen_at, other.seen_at) < min(self.until, other.until)
        return overlap and self.is_visit and other.is_visit and self.source == other.source


@dataclass(frozen=True, eq=False)
class Capture:
    """What is kept of a face."""

    occasion: Occasion
    face: StoredFace
    observation: FaceObservation  # its box is in the photo's pixels


@dataclass(frozen=True)
class Naming:
    """The person whom a sighting shows."""

    key: int
    person_id: str
    name: str
    external_id: str | None
    confidence: float


@dataclass(frozen=True)
class Sighting:
    """A stored sighting, without its crop and its vector."""

    key: int  # a serial number; `id` is the public one
    id: str
    occasion: Occasion
    box: Box
    pose: Pose
    is_face: bool  # see FaceObservation
    quality: Quality
    match: Naming | None = None
    confirmed: bool = False  # a user gave the name, so nothing else changes it
    apart: bool = False  # a user took it out of a group, so it joins none
    group_id: str | None = None


@dataclass(frozen=True)
class Group:
    """Unnamed sightings of one person."""

    key: int
    id: str
    size: int
    first_seen: datetime
    last_seen: datetime
    cover: str  # the id of its best sighting
