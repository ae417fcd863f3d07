"""The file of an export, which docs/deployment.md describes: JSON Lines, with a header, the persons, and a count."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, Self, TypeVar

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from markovface.core.domain import CollectionSettings, Details, Metadata, Person, Sample, StoredFace
from markovface.core.errors import InputError
from markovface.core.limits import MAX_FALSE_MATCH_RATE, MAX_KEEP_DAYS, MAX_MIN_FACE, MAX_SAMPLES_PER_PERSON
from markovface.core.names import clean_details
from markovface.vision.geometry.landmarks import COUNT
from markovface.vision.imaging.decode import decode

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
L = TypeVar("L", bound=BaseModel)


class _Header(BaseModel):
    format: Literal["markovface"]
    version: Literal[1, 2]
    false_match_rate: float | None = Field(None, gt=0, le=MAX_FALSE_MATCH_RATE)
    min_face: int | None = Field(None, ge=1, le=MAX_MIN_FACE)
    keep_days: int | None = Field(None, ge=1, le=MAX_KEEP_DAYS)


class _Footer(BaseModel):
    persons: int


class _Sample(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    id: Id
    filename: str = Field(pattern=r"^[^\x00]{0,255}$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    created_at: AwareDatetime
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=COUNT, max_length=COUNT)
    labelled: list[bool] = Field(min_length=COUNT, max_length=COUNT)
    image: bytes

    @classmethod
    def of(cls, sample: Sample) -> Self:
        face = {"points": sample.face.points.tolist(), "labelled": sample.face.labelled.tolist()}
        return cls.model_validate(vars(sample) | face | {"sha256": sample.digest, "image": sample.face.image})

    def sample(self) -> Sample:
        face = StoredFace(self.image, np.array(self.points), np.array(self.labelled))
        return Sample(self.id, self.filename, self.sha256, face, self.created_at)


class Record(BaseModel):
    """A person's line."""

    id: Id
    name: str
    external_id: str | None = None
    metadata: Metadata = {}
    created_at: AwareDatetime
    samples: list[_Sample] = Field(max_length=MAX_SAMPLES_PER_PERSON)

    @property
    def details(self) -> Details:
        return clean_details(Details(self.name, self.external_id, self.metadata))


def write(
    file: BinaryIO, persons: Iterable[tuple[Person, Sequence[Sample]]], settings: CollectionSettings, *, plain: bool
) -> int:
    """Returns how many there were. Only what an earlier release would drop makes it version 2: `plain` persons have
    neither an external id nor metadata."""

    def add(line: BaseModel) -> None:
        file.write(line.model_dump_json(exclude_defaults=True).encode() + b"\n")

    add(_Header(format="markovface", version=1 if plain and settings == CollectionSettings() else 2, **vars(settings)))
    count = 0
    for person, samples in persons:
        add(Record.model_validate(vars(person) | {"samples": [*map(_Sample.of, samples)]}))
        count += 1
    add(_Footer(persons=count))
    return count


def check(path: Path) -> tuple[CollectionSettings, list[str]]:
    """Reads the whole file. Returns its collection's settings, and its persons' ids."""
    ids = []
    for record in records(path):
        ids.append(record.id)
        place = f"{path}, person {len(ids)}"
        try:
            _ = record.details
        except InputError as error:
            raise InputError(error.code, f"{error.detail} Nothing was imported.", place) from None
        for sample in record.samples:
            decode(sample.image, place)
    with path.open("rb") as file:
        header = _header(file, path)
    return CollectionSettings(header.false_match_rate, header.min_face, header.keep_days), ids


def records(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        _header(file, path)
        lines, count = (line for line in file if line.strip()), 0
        line = next(lines, b"")
        for following in lines:
            count += 1
            yield _parsed(Record, line, f"Person {count} is damaged.", path)
            line = following
        if _parsed(_Footer, line, "The file is cut short.", path).persons != count:
            raise InputError("bad_export", "Persons are missing from the file. Nothing was imported.", str(path))


def _header(file: BinaryIO, path: Path) -> _Header:
    return _parsed(
        _Header, file.readline(1000), "This is not an export that this version of markovface can read.", path
    )


def _parsed(kind: type[L], line: bytes, fault: str, path: Path) -> L:
    try:
        return kind.model_validate_json(line)
    except ValidationError:
        raise InputError("bad_export", f"{fault} Nothing was imported.", str(path)) from None
