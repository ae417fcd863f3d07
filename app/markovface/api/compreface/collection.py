"""CompreFace's subjects and examples, which are our persons and samples."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from markovface.api.compreface import schemas
from markovface.api.runtime import RuntimeDep
from markovface.api.uploads import read_upload
from markovface.core.errors import InputError, NotFoundError
from markovface.services.enrollment import Request

router = APIRouter(prefix="/api/v1/recognition")


@router.post("/faces", status_code=201)
async def add_example(runtime: RuntimeDep, subject: str, file: UploadFile, force: bool = False) -> schemas.Example:
    enroll = runtime.services.enrollment.enroll
    enrolled = await runtime.compute(lambda: enroll(Request([read_upload(file)], subject, force=force)))
    return schemas.Example(image_id=enrolled.samples[0].id, subject=enrolled.person.name)


@router.get("/faces")
def list_examples(
    runtime: RuntimeDep,
    page: Annotated[int, Query(ge=0)] = 0,
    size: Annotated[int, Query(ge=1, lt=2**31)] = 20,
    subject: str = "",
) -> schemas.Examples:
    rows, total = runtime.services.persons.sample_page(subject or None, page * size, size)
    faces = [schemas.Example(image_id=sample_id, subject=name) for sample_id, name in rows]
    pages = math.ceil(total / size)
    return schemas.Examples(faces=faces, page_number=page, page_size=size, total_pages=pages, total_elements=total)


@router.delete("/faces")
def delete_examples(runtime: RuntimeDep, subject: str = "") -> schemas.Deleted:
    """CompreFace takes an empty `subject` for everybody. That is refused."""
    if not subject.strip():
        raise InputError(
            "no_subject", "Name the `subject`. To erase everybody, use DELETE /api/v1/recognition/subjects."
        )
    try:
        return schemas.Deleted(
            deleted=runtime.services.persons.erase_samples(runtime.services.persons.named(subject).id)
        )
    except NotFoundError:
        return schemas.Deleted(deleted=0)


@router.delete("/faces/{image_id}")
async def delete_example(runtime: RuntimeDep, image_id: str) -> schemas.Example:
    def work() -> schemas.Example:
        person = runtime.services.persons.owner(image_id)
        runtime.services.persons.erase_sample(person.id, image_id)
        return schemas.Example(image_id=image_id, subject=person.name)

    return await runtime.compute(work)


@router.get("/subjects")
def list_subjects(runtime: RuntimeDep) -> schemas.Subjects:
    return schemas.Subjects(subjects=[person.name for person in runtime.services.persons.everybody()])


@router.post("/subjects", status_code=201)
def add_subject(runtime: RuntimeDep, body: schemas.Subject) -> schemas.Subject:
    return schemas.Subject(subject=runtime.services.persons.create(body.subject).name)


@router.put("/subjects/{name:path}")
async def rename_subject(runtime: RuntimeDep, name: str, body: schemas.Subject) -> schemas.Updated:
    """If a subject already has the new name, the two are merged."""
    persons = runtime.services.persons
    await runtime.compute(lambda: persons.rename(persons.named(name).id, body.subject, merge=True))
    return schemas.Updated(updated=True)


@router.delete("/subjects/{name:path}")
def delete_subject(runtime: RuntimeDep, name: str) -> schemas.Subject:
    person = runtime.services.persons.named(name)
    runtime.services.persons.erase(person.id)
    return schemas.Subject(subject=person.name)


@router.delete("/subjects")
def delete_subjects(runtime: RuntimeDep) -> schemas.Deleted:
    """Erases everybody."""
    return schemas.Deleted(deleted=runtime.services.persons.erase_everybody())
