"""Export and import. docs/deployment.md describes the file: JSON Lines, with a header, the persons, and a count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, Self, TypeVar

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from markovface.core.domain import Person, Progress, Sample, StoredFace, clean_name
from markovface.core.errors import InputError
from markovface.core.limits import MAX_SAMPLES_PER_PERSON
from markovface.services import editing
from markovface.services.editing import Edit, NewPerson, StudiedSample
from markovface.services.gallery import Gallery, Snapshot
from markovface.storage.database import Database
from markovface.storage.transaction import Transaction
from markovface.vision.geometry.landmarks import COUNT
from markovface.vision.imaging.decode import decode

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
L = TypeVar("L", bound=BaseModel)


class _Header(BaseModel):
    format: Literal["markovface"]
    version: Literal[1]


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


class _Person(BaseModel):
    id: Id
    name: str
    created_at: AwareDatetime
    samples: list[_Sample] = Field(max_length=MAX_SAMPLES_PER_PERSON)


@dataclass
class Imported:
    """How many persons and samples an import added, and a line for each person whom it refused."""

    persons: int = 0
    samples: int = 0
    refused: list[str] = field(default_factory=list)


def export(database: Database, persons: Sequence[Person], file: BinaryIO, progress: Progress) -> int:
    """Returns how many were written. Each is read in a transaction of its own, so that no erasure has to wait."""

    def write(line: BaseModel) -> None:
        file.write(line.model_dump_json().encode() + b"\n")

    write(_Header(format="markovface", version=1))
    count = 0
    for listed in progress(persons, "Exporting"):
        with database.read() as transaction:
            if person := transaction.persons.find(listed.id):
                samples = [_Sample.of(sample) for sample in transaction.samples.as_stored(person)]
                write(_Person(id=person.id, name=person.name, created_at=person.created_at, samples=samples))
                count += 1
    write(_Footer(persons=count))
    return count


def import_(database: Database, gallery: Gallery, path: Path, progress: Progress, *, merge: bool) -> Imported:
    """The whole file is checked first. Then each person arrives whole, and what is already there is not added again."""
    count, result = sum(1 for _ in _read(path, check=True)), Imported()
    for _, record in zip(progress(range(count), "Importing"), _read(path, check=False), strict=True):
        try:
            edit = gallery.with_snapshot(partial(_import_person, database, record, merge=merge))
        except InputError as error:
            result.refused.append(f"{record.name}: {error.detail}")
        else:
            result.persons += isinstance(edit.person, NewPerson)
            result.samples += len(edit.added)
    return result


def _import_person(database: Database, record: _Person, now: Snapshot, *, merge: bool) -> Edit:
    samples = {sample.sha256: sample.sample() for sample in record.samples}
    studied = cache(lambda digest: StudiedSample.of(samples[digest], now.engine))

    def fresh(transaction: Transaction) -> tuple[Person | NewPerson, list[str]]:
        person = _person_for(transaction, record, merge=merge)
        known = transaction.samples.by_digest(person, samples) if isinstance(person, Person) else {}
        return person, [digest for digest in samples if digest not in known]

    def plan(transaction: Transaction) -> Edit:
        person, digests = fresh(transaction)
        edits.append(Edit(person, added=[*map(studied, digests)]))
        return edits[-1]

    edits: list[Edit] = []
    with database.read() as transaction:
        _, digests = fresh(transaction)
    for digest in digests:  # outside any transaction, for which an erasure would have to wait
        studied(digest)
    editing.apply(database, now, plan)
    return edits[-1]


def _person_for(transaction: Transaction, record: _Person, *, merge: bool) -> Person | NewPerson:
    if person := transaction.persons.find(record.id):
        return person
    if not (namesake := transaction.persons.named(record.name)):
        return NewPerson(record.name, record.id, record.created_at)
    if not merge:
        raise InputError(
            "name_taken", "Another person has this name. Rename them, or use --merge if they are the same."
        )
    return namesake


def _read(path: Path, *, check: bool) -> Iterator[_Person]:
    def parsed(kind: type[L], line: bytes, fault: str) -> L:
        try:
            return kind.model_validate_json(line)
        except ValidationError:
            raise InputError("bad_export", f"{fault} Nothing was imported.", str(path)) from None

    with path.open("rb") as file:
        parsed(_Header, file.readline(1000), "This is not an export that this version of markovface can read.")
        lines, count = (line for line in file if line.strip()), 0
        line = next(lines, b"")
        for following in lines:
            count += 1
            record = parsed(_Person, line, f"Person {count} is damaged.")
            record.name = clean_name(record.name)
            for sample in record.samples if check else ():
                decode(sample.image, f"{path}, person {count}")
            yield record
            line = following
        if parsed(_Footer, line, "The file is cut short.").persons != count:
            raise InputError("bad_export", "Persons are missing from the file. Nothing was imported.", str(path))
