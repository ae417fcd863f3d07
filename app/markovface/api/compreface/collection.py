"""CompreFace's subjects and examples, which are our persons and samples."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from markovface.api.access import GuardedRoute, Role, allow
from markovface.api.compreface import schemas
from markovface.api.runtime import RuntimeDep
from markovface.api.schemas.faces import MinFace
from markovface.api.uploads import read_upload
from markovface.core.errors import InputError, NotFoundError
from markovface.core.limits import MAX_REQUEST_BYTES
from markovface.services.enrollment import Check, Request

router = APIRouter(prefix="/api/v1/recognition", route_class=GuardedRoute)


@router.post("/faces", status_code=201)
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def add_example(
    runtime: RuntimeDep,
    subject: str,
    file: UploadFile,
    force: bool = False,
    min_face: Annotated[MinFace, Query()] = None,
) -> schemas.CompreFaceExample:
    """CompreFace's clients cannot insist, so only a face that is recognised as somebody else is refused."""
    enrollment, check = runtime.services.enrollment, Check.NONE if force else Check.LENIENT
    examined = await runtime.compute(
        lambda: enrollment.examine(Request([read_upload(file)], subject, check=check, min_face=min_face))
    )
    enrolled = await runtime.write(lambda: enrollment.store(examined))
    return schemas.CompreFaceExample(image_id=enrolled.samples[0].id, subject=enrolled.person.name)


@router.get("/faces")
@allow(Role.MANAGE)
def list_examples(
    runtime: RuntimeDep,
    page: Annotated[int, Query(ge=0)] = 0,
    size: Annotated[int, Query(ge=1, lt=2**31)] = 20,
    subject: str = "",
) -> schemas.CompreFaceExamples:
    rows, total = runtime.services.persons.sample_page(subject or None, page * size, size)
    faces = [schemas.CompreFaceExample(image_id=sample_id, subject=name) for sample_id, name in rows]
    pages = math.ceil(total / size)
    return schemas.CompreFaceExamples(
        faces=faces, page_number=page, page_size=size, total_pages=pages, total_elements=total
    )


@router.delete("/faces")
@allow(Role.MANAGE)
async def delete_examples(runtime: RuntimeDep, subject: str = "") -> schemas.CompreFaceDeleted:
    """CompreFace takes an empty `subject` for everybody. That is refused."""
    if not subject.strip():
        raise InputError(
            "no_subject", "Name the `subject`. To erase everybody, use DELETE /api/v1/recognition/subjects."
        )
    persons = runtime.services.persons
    try:
        return schemas.CompreFaceDeleted(
            deleted=await runtime.write(lambda: persons.erase_samples(persons.named(subject).id))
        )
    except NotFoundError:
        return schemas.CompreFaceDeleted(deleted=0)


@router.delete("/faces/{image_id}")
@allow(Role.MANAGE)
async def delete_example(runtime: RuntimeDep, image_id: str) -> schemas.CompreFaceExample:
    def work() -> schemas.CompreFaceExample:
        person = runtime.services.persons.owner(image_id)
        runtime.services.persons.erase_sample(person.id, image_id)
        return schemas.CompreFaceExample(image_id=image_id, subject=person.name)

    return await runtime.write(work)


@router.get("/subjects")
@allow(Role.MANAGE)
def list_subjects(runtime: RuntimeDep) -> schemas.CompreFaceSubjects:
    return schemas.CompreFaceSubjects(subjects=[person.name for person in runtime.services.persons.everybody()])


@router.post("/subjects", status_code=201)
@allow(Role.MANAGE)
async def add_subject(runtime: RuntimeDep, body: schemas.CompreFaceSubject) -> schemas.CompreFaceSubject:
    person = await runtime.write(lambda: runtime.services.persons.create(body.subject))
    return schemas.CompreFaceSubject(subject=person.name)


@router.put("/subjects/{name:path}")
@allow(Role.MANAGE)
async def rename_subject(runtime: RuntimeDep, name: str, body: schemas.CompreFaceSubject) -> schemas.CompreFaceUpdated:
    """If a subject already has the new name, the two are merged."""
    persons = runtime.services.persons
    await runtime.write(lambda: persons.rename(persons.named(name).id, body.subject, merge=True))
    return schemas.CompreFaceUpdated(updated=True)


@router.delete("/subjects/{name:path}")
@allow(Role.MANAGE)
async def delete_subject(runtime: RuntimeDep, name: str) -> schemas.CompreFaceSubject:
    def work() -> schemas.CompreFaceSubject:
        person = runtime.services.persons.named(name)
        runtime.services.persons.erase(person.id)
        return schemas.CompreFaceSubject(subject=person.name)

    return await runtime.write(work)


@router.delete("/subjects")
@allow(Role.MANAGE)
async def delete_subjects(runtime: RuntimeDep) -> schemas.CompreFaceDeleted:
    """Erases everybody."""
    return schemas.CompreFaceDeleted(deleted=await runtime.write(runtime.services.persons.erase_everybody))
