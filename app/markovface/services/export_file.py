"""An export, which docs/deployment.md describes: JSON Lines, with a header, persons, sightings and their counts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from markovface.core.arrays import Array
from markovface.core.domain import CollectionSettings, Details, Metadata, Person, Sample, StoredFace
from markovface.core.errors import InputError
from markovface.core.limits import MAX_FALSE_MATCH_RATE, MAX_KEEP_DAYS, MAX_MIN_FACE, MAX_SAMPLES_PER_PERSON
from markovface.core.names import clean_details
from markovface.services.sighting_line import Id, Moment, Shape, SightingLine, shape_of
from markovface.vision.geometry.landmarks import COUNT
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode

_LEAST_UNIT = 1  # pixels between the eyes
L = TypeVar("L", bound=BaseModel)


class _Header(BaseModel):
    format: Literal["markovface"]
    version: Literal[1, 2, 3]
    false_match_rate: float | None = Field(None, gt=0, le=MAX_FALSE_MATCH_RATE)
    min_face: int | None = Field(None, ge=1, le=MAX_MIN_FACE)
    keep_days: int | None = Field(None, ge=1, le=MAX_KEEP_DAYS)


class _Kind(BaseModel):
    sighting: str | None = None


class _Footer(BaseModel):
    persons: int
    sightings: int = 0


class _Sample(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    id: Id
    filename: str = Field(pattern=r"^[^\x00]{0,255}$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    created_at: Moment
    points: Shape
    labelled: list[bool] = Field(min_length=COUNT, max_length=COUNT)
    image: bytes

    @classmethod
    def of(cls, sample: Sample) -> Self:
        face = {"points": sample.face.listed_points, "labelled": sample.face.labelled.tolist()}
        return cls.model_validate(vars(sample) | face | {"sha256": sample.digest, "image": sample.face.image})

    def sample(self) -> Sample:
        face = StoredFace(self.image, shape_of(self.points), np.array(self.labelled))
        return Sample(self.id, self.filename, self.sha256, face, self.created_at)


class Record(BaseModel):
    """A person's line."""

    id: Id
    name: str
    external_id: str | None = None
    metadata: Metadata = {}
    created_at: Moment
    samples: list[_Sample] = Field(max_length=MAX_SAMPLES_PER_PERSON)

    @property
    def details(self) -> Details:
        return clean_details(Details(self.name, self.external_id, self.metadata), is_stored=True)


@dataclass(frozen=True)
class Summary:
    """What a whole file holds."""

    settings: CollectionSettings
    person_ids: list[str]
    sightings: int


def write(
    file: BinaryIO, persons: Iterable[tuple[Person, Sequence[Sample]]], settings: CollectionSettings, *, plain: bool,
    sightings: Iterable[SightingLine] | None = None,
) -> tuple[int, int]:  # fmt: skip
    """Returns how many persons and sightings there were. Only what an earlier release would drop raises the version.

    `plain` persons have neither an external id nor metadata.
    """

    def add(line: BaseModel) -> int:
        file.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")
        return 1

    version = 3 if sightings is not None else 1 if plain and settings == CollectionSettings() else 2
    add(_Header.model_validate({"format": "markovface", "version": version, **vars(settings)}))
    lines = (Record.model_validate(vars(one) | {"samples": [*map(_Sample.of, samples)]}) for one, samples in persons)
    counts = sum(map(add, lines)), sum(map(add, sightings or ()))
    add(_Footer(persons=counts[0], sightings=counts[1]))
    return counts


def check(path: Path, mean: Array) -> Summary:
    """Reads the whole file. `mean` is the shape of the mean face."""
    ids, kept = [], 0
    for line in _lines(path):
        if isinstance(line, SightingLine):
            kept += 1
            _check_face(line.face(), mean, f"{path}, sighting {kept}")
            continue
        ids.append(line.id)
        place = f"{path}, person {len(ids)}"
        try:
            _ = line.details
        except InputError as error:
            raise InputError(error.code, f"{error.detail} Nothing was imported.", place) from None
        for sample in line.samples:
            _check_face(sample.sample().face, mean, place)
    with path.open("rb") as file:
        header = _header(file, path)
    return Summary(CollectionSettings(header.false_match_rate, header.min_face, header.keep_days), ids, kept)


def _check_face(face: StoredFace, mean: Array, place: str) -> None:
    """Far more lenient than for a user's labels: whatever a release has stored must pass."""
    picture, fitted = decode(face.image, place), Similarity.between(mean, face.points)
    side, misfit = max(picture.width, picture.height), np.nanmean(np.linalg.norm(fitted(mean) - face.points, axis=1))
    if not (_LEAST_UNIT < fitted.scale < 2 * side and abs(fitted.shift) < 2 * side and misfit < fitted.scale):
        raise InputError("bad_export", "Its points are not those of a face in its image. Nothing was imported.", place)


def records(path: Path) -> Iterator[Record]:
    return (line for line in _lines(path) if isinstance(line, Record))


def sighting_lines(path: Path) -> Iterator[SightingLine]:
    return (line for line in _lines(path) if isinstance(line, SightingLine))


def _lines(path: Path) -> Iterator[Record | SightingLine]:
    with path.open("rb") as file:
        _header(file, path)
        lines, persons, kept = (line for line in file if line.strip()), 0, 0
        line = next(lines, b"")
        for following in lines:
            if _parsed(_Kind, line, f"Line {2 + persons + kept} is damaged.", path).sighting is None:
                persons += 1
                yield _parsed(Record, line, f"Person {persons} is damaged.", path)
            else:
                kept += 1
                yield _parsed(SightingLine, line, f"Sighting {kept} is damaged.", path)
            line = following
        if _parsed(_Footer, line, "The file is cut short.", path) != _Footer(persons=persons, sightings=kept):
            raise InputError("bad_export", "Lines are missing from the file. Nothing was imported.", str(path))


def _header(file: BinaryIO, path: Path) -> _Header:
    return _parsed(
        _Header, file.readline(1000), "This is not an export that this version of markovface can read.", path
    )


def _parsed(kind: type[L], line: bytes, fault: str, path: Path) -> L:
    try:
        return kind.model_validate_json(line)
    except ValidationError:
        raise InputError("bad_export", f"{fault} Nothing was imported.", str(path)) from None
