"""CompreFace's subjects and examples, which are our persons and samples."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, Response, UploadFile

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role
from markovface.api.compreface import schemas
from markovface.api.images import JPEG, jpeg_reply
from markovface.api.runtime import RuntimeDep, ScopeDep
from markovface.api.schemas.common import MinFace
from markovface.api.uploads import read_upload
from markovface.core.domain import Details, Person
from markovface.core.errors import InputError, NotFoundError
from markovface.core.limits import MAX_REQUEST_BYTES, MAX_SAMPLES_PER_PERSON
from markovface.services.enrollment import Check, Request
from markovface.services.faces import WHOLE_PHOTO
from markovface.services.wiring import Scope

router = APIRouter(prefix="/api/v1/recognition", route_class=GuardedRoute)


@router.post("/faces", status_code=201)
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def add_example(
    runtime: RuntimeDep,
    scope: ScopeDep,
    file: UploadFile,
    subject: str | None = None,
    in_form: Annotated[str | None, Form(alias="subject", description="In place of the query.")] = None,
    force: bool = False,
    detect_faces: bool = True,
    min_face: Annotated[MinFace, Query()] = None,
) -> schemas.CompreFaceExample:
    """CompreFace's clients cannot insist, so only a face that is recognised as somebody else is refused."""
    if not (name := subject or in_form):
        raise InputError("no_subject", "Name the `subject`.")
    enrollment, check = scope.enrollment, Check.NONE if force else Check.LENIENT
    request = Request([read_upload(file)], check=check, min_face=min_face, box=None if detect_faces else WHOLE_PHOTO)
    examined = await runtime.compute(lambda: enrollment.examine(replace(request, name=scope.persons.spelling(name))))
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
    rows, total = scope.persons.sample_page(scope.persons.spelling(subject) if subject else None, page * size, size)
    faces = [schemas.CompreFaceExample(image_id=sample_id, subject=name) for sample_id, name in rows]
    pages = math.ceil(total / size)
    return schemas.CompreFaceExamples(
        faces=faces, page_number=page, page_size=size, total_pages=pages, total_elements=total
    )


@router.delete("/faces")
@allow(Role.MANAGE)
async def delete_examples(runtime: RuntimeDep, scope: ScopeDep, subject: str = "") -> schemas.CompreFaceDeleted:
    """It erases the subject too. CompreFace takes an empty `subject` for everybody. That is refused."""
    if not subject.strip():
        raise InputError(
            "no_subject", "Name the `subject`. To erase everybody, use DELETE /api/v1/recognition/subjects."
        )
    try:
        return schemas.CompreFaceDeleted(deleted=(await runtime.write(lambda: _erased(scope, subject))).samples)
    except NotFoundError as error:
        if error.code != "person_not_found":
            raise
        return schemas.CompreFaceDeleted(deleted=0)


@router.delete("/faces/{image_id}")
@allow(Role.MANAGE)
async def delete_example(runtime: RuntimeDep, scope: ScopeDep, image_id: str) -> schemas.CompreFaceExample:
    return await runtime.write(lambda: _erased_example(scope, image_id))


@router.post("/faces/delete")
@allow(Role.MANAGE)
async def delete_listed_examples(
    runtime: RuntimeDep, scope: ScopeDep, image_ids: Annotated[list[str], Body(max_length=MAX_SAMPLES_PER_PERSON)]
) -> list[schemas.CompreFaceExample]:
    """Returns those that there were."""
    erased = []
    for image_id in image_ids:
        try:
            erased.append(await runtime.write(partial(_erased_example, scope, image_id)))
        except NotFoundError as error:
            if error.code == "collection_not_found":
                raise
    return erased


@router.get("/faces/{image_id}/img", response_class=Response, responses=JPEG)
@allow(Role.MANAGE)
def get_example_image(scope: ScopeDep, image_id: str) -> Response:
    """The stored region around the face."""
    return jpeg_reply(scope.persons.sample(scope.persons.owner(image_id).id, image_id).face.image)


@router.get("/subjects")
@allow(Role.MANAGE)
def list_subjects(scope: ScopeDep) -> schemas.CompreFaceSubjects:
    return schemas.CompreFaceSubjects(subjects=scope.persons.names())


@router.post("/subjects", status_code=201)
@allow(Role.MANAGE)
async def add_subject(
    runtime: RuntimeDep, scope: ScopeDep, body: schemas.CompreFaceSubject
) -> schemas.CompreFaceSubject:
    person = await runtime.write(lambda: scope.persons.create(Details(scope.persons.spelling(body.subject))))
    return schemas.CompreFaceSubject(subject=person.name)


@router.put("/subjects/{name:path}")
@allow(Role.MANAGE)
async def rename_subject(
    runtime: RuntimeDep, scope: ScopeDep, name: str, body: schemas.CompreFaceSubject
) -> schemas.CompreFaceUpdated:
    """If a subject already has the new name, the two are merged."""
    persons = scope.persons

    def work() -> None:
        person, holder = persons.named(persons.spelling(name)), persons.spelling(body.subject)
        persons.rename_or_merge(person.id, body.subject if holder == person.name else holder)

    await runtime.write(work)
    return schemas.CompreFaceUpdated(updated=True)


@router.delete("/subjects/{name:path}")
@allow(Role.MANAGE)
async def delete_subject(runtime: RuntimeDep, scope: ScopeDep, name: str) -> schemas.CompreFaceSubject:
    return schemas.CompreFaceSubject(subject=(await runtime.write(lambda: _erased(scope, name))).name)


@router.delete("/subjects")
@allow(Role.MANAGE)
async def delete_subjects(runtime: RuntimeDep, scope: ScopeDep) -> schemas.CompreFaceDeleted:
    """Erases everybody in the collection."""
    return schemas.CompreFaceDeleted(deleted=await runtime.write(scope.persons.erase_everybody))


def _erased(scope: Scope, subject: str) -> Person:
    person = scope.persons.named(scope.persons.spelling(subject))
    scope.persons.erase(person.id)
    return person


def _erased_example(scope: Scope, image_id: str) -> schemas.CompreFaceExample:
    person = scope.persons.owner(image_id)
    scope.persons.erase_sample(person.id, image_id)
    return schemas.CompreFaceExample(image_id=image_id, subject=person.name)
