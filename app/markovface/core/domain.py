"""The product's vocabulary."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol, TypeVar

from markovface.core.errors import InputError
from markovface.core.limits import MAX_NAME_LENGTH

if TYPE_CHECKING:  # a client of a server does not load NumPy
    from markovface.core.arrays import Array

T = TypeVar("T")
Point = tuple[float, float] | None
Points = list[Point] | dict[str, Point]  # in the order of a landmark scheme, or by name
ORIENTATION_STEP = 22.5  # degrees of yaw
DEFAULT_FPS = 5.0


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


@dataclass(frozen=True)
class Upload:
    """A file from the user. Its name is only shown, and never decides how it is read."""

    filename: str
    data: bytes


@dataclass(frozen=True)
class Person:
    """Somebody who is enrolled, with the number of their samples."""

    key: int  # a serial number; `id` is the public one
    id: str
    name: str
    samples: int
    created_at: datetime
    revision: int  # of the database, when the person last changed


@dataclass(frozen=True, eq=False)
class StoredFace:
    """The region around one face: all that is kept of a photo."""

    image: bytes  # JPEG
    points: "Array"  # (76, 2) in that image's pixels
    labelled: "Array"  # (76,) flags of the points that the user gave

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


def normal_name(text: str) -> str:
    """Names are compared in this form."""
    return unicodedata.normalize("NFC", text).strip()


def clean_name(text: str) -> str:
    name = normal_name(text)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError("bad_name", f"A name has 1 to {MAX_NAME_LENGTH} characters, not counting outer spaces.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError("bad_name", "A name cannot hold control characters or broken Unicode.")
    return name
