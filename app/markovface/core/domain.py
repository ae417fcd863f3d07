"""The product's vocabulary."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol, TypeVar

from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.core.limits import MAX_NAME_LENGTH

T = TypeVar("T")
DEFAULT_FPS = 5.0


class FeatureKind(StrEnum):
    DESCRIPTOR = "descriptor"
    PCA = "pca"
    LDA = "lda"
    SFACE = "sface"


class DetectorKind(StrEnum):
    HAAR = "haar"
    YUNET = "yunet"


class PoseKind(StrEnum):
    RICH = "rich"
    PAPER = "paper"
    MASKED = "masked"


class Mode(StrEnum):
    MIXTURE = "mixture"
    PAPER = "paper"
    BOTTOM_UP = "bottom_up"


class Select(StrEnum):
    """Which face to take from a photo with several."""

    ONLY = "only"
    LARGEST = "largest"
    CENTRAL = "central"


class IndexFormat(StrEnum):
    JSON = "json"
    CSV = "csv"
    VTT = "vtt"


class LandmarkSource(StrEnum):
    LABELLED = "labelled"
    COMPLETED = "completed"
    AUTOMATIC = "automatic"


@dataclass(frozen=True)
class Upload:
    filename: str
    data: bytes


@dataclass(frozen=True)
class Person:
    key: int  # a serial number; `id` is the public one
    id: str
    name: str
    samples: int
    created_at: datetime


@dataclass(frozen=True, eq=False)
class StoredFace:
    """The region around one face: all that is kept of a photo."""

    image: bytes  # JPEG
    points: Array  # (76, 2) in that image's pixels
    labelled: Array  # (76,) flags of the points that the user gave

    @property
    def landmark_source(self) -> LandmarkSource:
        if self.labelled.all():
            return LandmarkSource.LABELLED
        return LandmarkSource.COMPLETED if self.labelled.any() else LandmarkSource.AUTOMATIC


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    filename: str
    digest: str  # of the uploaded file, so that a photo is stored once
    face: StoredFace
    created_at: datetime


class Progress(Protocol):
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
