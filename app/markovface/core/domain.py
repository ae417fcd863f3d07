"""The product's vocabulary."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:  # a client of a server does not load NumPy
    from markovface.core.arrays import Array

T = TypeVar("T")
Point = tuple[float, float] | None
Points = list[Point] | dict[str, Point]  # in the order of a landmark scheme, or by name
ORIENTATION_STEP = 22.5  # degrees of yaw
LOW_QUALITY = 0.5  # below this score, a face is missed more often than not
DEFAULT_FPS = 5.0
DEFAULT_PATIENCE = 3.0  # seconds out of sight, after which a visit before a camera has ended
DEFAULT_COLLECTION = "default"
CollectionRef = str | int  # a name, or a serial number, which no later collection of that name gets
Metadata = dict[str, Any]


class FeatureKind(StrEnum):
    """How a face becomes a vector."""

    DESCRIPTOR = "descriptor"
    PCA = "pca"
    LDA = "lda"
    SFACE = "sface"


class DetectorKind(StrEnum):
    """`haar` is the built-in cascade."""

    HAAR = "haar"
    YUNET = "yunet"


class PoseKind(StrEnum):
    """What the pose models look at."""

    RICH = "rich"
    PAPER = "paper"
    MASKED = "masked"


class Mode(StrEnum):
    """How candidates are ranked: by our chain, by the paper's, or by none."""

    MIXTURE = "mixture"
    PAPER = "paper"
    BOTTOM_UP = "bottom_up"


class Select(StrEnum):
    """Which face to take from a photo with several."""

    ONLY = "only"
    LARGEST = "largest"
    CENTRAL = "central"


class IndexFormat(StrEnum):
    """How the index of a video is written."""

    JSON = "json"
    CSV = "csv"
    VTT = "vtt"


class ListFormat(StrEnum):
    """How a command prints sightings."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"


class PersonOrder(StrEnum):
    """How a list of persons is sorted."""

    OLDEST = "oldest"
    NEWEST = "newest"
    NAME = "name"


class KeyRole(StrEnum):
    """What a stored key may do. Each role includes those before it."""

    RECOGNIZE = "recognize"
    RECORD = "record"
    MANAGE = "manage"


class LandmarkSource(StrEnum):
    """Whether the user gave all of a sample's points, some or none."""

    LABELLED = "labelled"
    COMPLETED = "completed"
    AUTOMATIC = "automatic"


class Defect(StrEnum):
    """What makes a face hard to recognise."""

    SMALL = "small"
    BLURRED = "blurred"
    DARK = "dark"
    COVERED = "covered"
    TURNED = "turned"
    CUT_OFF = "cut_off"


class Reason(StrEnum):
    """Why a face has no match."""

    NOBODY_ENROLLED = "nobody_enrolled"
    NOT_ALIKE = "not_alike"
    LOW_QUALITY = "low_quality"
    AMBIGUOUS = "ambiguous"
    MATCHED_ELSEWHERE = "matched_elsewhere"


@dataclass(frozen=True)
class Quality:
    """`score` is the chance, from 0 to 1, that a face like this is told from others if its person is enrolled."""

    score: float
    problems: tuple[Defect, ...] = ()

    @property
    def is_clear(self) -> bool:
        """Whether the face is fit to stand for its person."""
        return self.score >= LOW_QUALITY and {Defect.BLURRED, Defect.COVERED, Defect.TURNED}.isdisjoint(self.problems)


@dataclass(frozen=True)
class Upload:
    """A file from the user. Its name is only shown, and never decides how it is read."""

    filename: str
    data: bytes


@dataclass(frozen=True)
class CollectionSettings:
    """What a collection does otherwise than the service. None is the service's way."""

    false_match_rate: float | None = None
    min_face: int | None = None  # pixels
    keep_days: int | None = None


@dataclass(frozen=True)
class Collection:
    """A list of persons that shares nothing with any other."""

    key: int  # a serial number
    name: str
    settings: CollectionSettings
    persons: int
    enrolled: int  # those of them who have samples
    revision: int  # of the database, when anything in the collection last changed


@dataclass(frozen=True)
class Key:
    """An API key without its secret. One without a collection reaches all."""

    id: str
    role: KeyRole
    collection: str | None
    collection_key: int | None
    label: str | None
    created_at: datetime


@dataclass(frozen=True)
class Details:
    """What a user says of a person."""

    name: str
    external_id: str | None = None
    metadata: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Person:
    """Somebody who is enrolled, with the number of their samples."""

    key: int  # a serial number; `id` is the public one
    id: str
    name: str
    external_id: str | None
    metadata: Metadata
    samples: int
    created_at: datetime
    revision: int  # of the database, when the person last changed

    @property
    def details(self) -> Details:
        return Details(self.name, self.external_id, self.metadata)


@dataclass(frozen=True, eq=False)
class StoredFace:
    """The region around one face: all that is kept of a photo."""

    image: bytes  # JPEG
    points: "Array"  # (76, 2) in that image's pixels; NaN but for five in a face without a shape
    labelled: "Array"  # (76,) flags of the points that the user gave

    @property
    def listed_points(self) -> list[Point]:
        return [None if math.isnan(x) else (x, y) for x, y in self.points.tolist()]

    @property
    def landmark_source(self) -> LandmarkSource:
        if self.labelled.all():
            return LandmarkSource.LABELLED
        return LandmarkSource.COMPLETED if self.labelled.any() else LandmarkSource.AUTOMATIC


@dataclass(frozen=True, eq=False)
class Sample:
    """One enrolled photo of a person."""

    id: str
    filename: str
    digest: str  # of the uploaded file, so that a photo is stored once
    face: StoredFace
    created_at: datetime
    quality: Quality | None = None  # None until the face has been studied with the database's models


class Progress(Protocol):
    """Shows how long work is going."""

    def __call__(self, items: Sequence[T], description: str, /) -> Iterable[T]:
        """Yield the items, and show how far that has come."""


def quietly(items: Sequence[T], _description: str, /) -> Iterable[T]:
    return items
