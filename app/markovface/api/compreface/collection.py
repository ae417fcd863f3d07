"""CompreFace's subjects and examples, which are our persons and samples."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role
from markovface.api.compreface import schemas
from markovface.api.runtime import RuntimeDep, ScopeDep
from markovface.api.schemas.common import MinFace
from markovface.api.uploads import read_upload
from markovface.core.domain import Details
from markovface.core.errors import InputError, NotFoundError
from markovface.core.limits import MAX_REQUEST_BYTES
from markovface.services.enrollment import Check, Request

router = APIRouter(prefix="/api/v1/recognition", route_class=GuardedRoute)


@router.post("/faces", status_code=201)
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def add_example(
    runtime: RuntimeDep,
    scope: ScopeDep,
    subject: str,
    file: UploadFile,
    force: bool = False,
    min_face: Annotated[MinFace, Query()] = None,
) -> schemas.CompreFaceExample:
    """CompreFace's clients cannot insist, so only a face that is recognised as somebody else is refused."""
    enrollment, check = scope.enrollment, Check.NONE if force else Check.LENIENT
    examined = await runtime.compute(
        lambda: enrollment.examine(Request([read_upload(file)], subject, check=check, min_face=min_face))
    )
    enrolled = await runtime.write(lambda: enrollment.store(examined))
    return schemas.CompreFaceExample(image_id=enrolled.samples[0].id, subject=enrolled.person.name)


@router.get("/faces")
@allow(Role.MANAGE)
def list_examples(
    scope: ScopeDep,
    page: Annotated[int, Query(ge=0)] = 0,
    size: Annotated[int, Query(ge=1, lt=2**31)] = 20,
    subject: str = "",
) -> schemas.CompreFaceExamples:
    rows, total = scope.persons.sample_page(subject or None, page * size, size)
    faces = [schemas.CompreFaceExample(image_id=sample_id, subject=name) for sample_id, name in rows]
    pages = math.ceil(total / size)
    return schemas.CompreFaceExamples(
        faces=faces, page_number=page, page_size=size, total_pages=pages, total_elements=total
    )


@router.delete("/faces")
@allow(Role.MANAGE)
async def delete_examples(runtime: RuntimeDep, scope: ScopeDep, subject: str = "") -> schemas.CompreFaceDeleted:
    """CompreFace takes an empty `subject` for everybody. That is refused."""
    if not subject.strip():
        raise InputError(
            "no_subject", "Name the `subject`. To erase everybody, use DELETE /api/v1/recognition/subjects."
        )
    persons = scope.persons
    try:
        return schemas.CompreFaceDeleted(
            deleted=await runtime.write(lambda: persons.erase_samples(persons.named(subject).id))
        )
    except NotFoundError as error:
        if error.code != "person_not_found":
            raise
        return schemas.CompreFaceDeleted(deleted=0)


@router.delete("/faces/{image_id}")
@allow(Role.MANAGE)
async def delete_example(runtime: RuntimeDep, scope: ScopeDep, image_id: str) -> schemas.CompreFaceExample:
    def work() -> schemas.CompreFaceExample:
        person = scope.persons.owner(image_id)
        scope.persons.erase_sample(person.id, image_id)
        return schemas.CompreFaceExample(image_id=image_id, subject=person.name)

    return await runtime.write(work)


@router.get("/subjects")
@allow(Role.MANAGE)
def list_subjects(scope: ScopeDep) -> schemas.CompreFaceSubjects:
    return schemas.CompreFaceSubjects(subjects=scope.persons.names())


@router.post("/subjects", status_code=201)
@allow(Role.MANAGE)
async def add_subject(
    runtime: RuntimeDep, scope: ScopeDep, body: schemas.CompreFaceSubject
) -> schemas.CompreFaceSubject:
    person = await runtime.write(lambda: scope.persons.create(Details(body.subject)))
    return schemas.CompreFaceSubject(subject=person.name)


@router.put("/subjects/{name:path}")
@allow(Role.MANAGE)
async def rename_subject(
    runtime: RuntimeDep, scope: ScopeDep, name: str, body: schemas.CompreFaceSubject
) -> schemas.CompreFaceUpdated:
    """If a subject already has the new name, the two are merged."""
    persons = scope.persons
    await runtime.write(lambda: persons.rename_or_merge(persons.named(name).id, body.subject))
    return schemas.CompreFaceUpdated(updated=True)


@router.delete("/subjects/{name:path}")
@allow(Role.MANAGE)
async def delete_subject(runtime: RuntimeDep, scope: ScopeDep, name: str) -> schemas.CompreFaceSubject:
    def work() -> schemas.CompreFaceSubject:
        person = scope.persons.named(name)
        scope.persons.erase(person.id)
        return schemas.CompreFaceSubject(subject=person.name)

    return await runtime.write(work)


@router.delete("/subjects")
@allow(Role.MANAGE)
async def delete_subjects(runtime: RuntimeDep, scope: ScopeDep) -> schemas.CompreFaceDeleted:
    """Erases everybody in the collection."""
    return schemas.CompreFaceDeleted(deleted=await runtime.write(scope.persons.erase_everybody))
