"""POST /enroll, and the person and sample routes."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.erasures import UNFINISHED, erased
from markovface.api.images import JPEG, jpeg_reply
from markovface.api.problems import documented
from markovface.api.runtime import OperationsDep, RuntimeDep, ScopeDep
from markovface.api.schemas import persons as schemas
from markovface.api.schemas.faces import SeekOptions
from markovface.api.uploads import Files, read_upload
from markovface.core.domain import Select
from markovface.core.limits import MAX_REQUEST_BYTES
from markovface.services.enrollment import Examined

router = APIRouter(tags=["persons"], responses=documented(404, 422), route_class=StrictRoute)
_SAMPLE = "/persons/{person_id}/samples/{sample_id}"


@router.post("/enroll", status_code=201, responses=documented(409, 413))
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def enroll(
    runtime: RuntimeDep,
    operations: OperationsDep,
    *,
    images: Annotated[Files, File(description="One or more photos of the person.")],
    name: Annotated[str | None, Form(description="Says who is meant, unless an id does.")] = None,
    person_id: Annotated[str | None, Form(description="May stand instead of `name`.")] = None,
    external_id: Annotated[str | None, Form(description="Your own id. Adds to that person, or creates them.")] = None,
    metadata: Annotated[str | None, Form(description="A JSON object, which replaces the person's.")] = None,
    box: Annotated[str | None, Form(description="`x,y,width,height` of the face in a single photo.")] = None,
    landmarks: Annotated[Files, File(default_factory=list, description="Each with the file stem of its photo.")],
    force: Annotated[bool, Form(description="Accept photos that do not pass as this person.")] = False,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
    options: Annotated[SeekOptions, Query()],
) -> schemas.EnrollReply:
    """Create the person, or add to them, and retrain their D-ASM. All or nothing."""

    def examine() -> Examined:
        photos, files = ([read_upload(file) for file in part] for part in (images, landmarks))
        form = schemas.EnrollFields(name, person_id, external_id, metadata, box, select, force)
        return operations.examine(photos, files, form, options)

    examined = await runtime.compute(examine)
    return await runtime.write(lambda: operations.store(examined))


@router.post("/persons", status_code=201, responses=documented(409))
@allow(Role.MANAGE)
async def create_person(runtime: RuntimeDep, operations: OperationsDep, body: schemas.NewPerson) -> schemas.Person:
    """Create a person without photos. It never adds to one who exists."""
    return await runtime.write(lambda: operations.create_person(body))


@router.get("/persons")
@allow(Role.MANAGE)
def list_persons(operations: OperationsDep, options: Annotated[schemas.PageOptions, Query()]) -> schemas.PersonPage:
    return operations.list_persons(options)


@router.get("/persons/{person_id}")
@allow(Role.MANAGE)
def get_person(operations: OperationsDep, person_id: str) -> schemas.PersonDetail:
    return operations.get_person(person_id)


@router.patch("/persons/{person_id}", responses=documented(409))
@allow(Role.MANAGE)
async def update_person(
    runtime: RuntimeDep, operations: OperationsDep, person_id: str, body: schemas.PersonChange
) -> schemas.Person:
    """Change the name, the external id or the metadata."""
    return await runtime.write(lambda: operations.update_person(person_id, body))


@router.post("/persons/{person_id}/merge", responses=documented(409, 413))
@allow(Role.MANAGE)
async def merge_persons(
    runtime: RuntimeDep, operations: OperationsDep, person_id: str, body: schemas.Merge
) -> schemas.Person:
    """The samples and sightings of the body's person join this one's, and that person is erased."""
    return await runtime.write(lambda: operations.merge_persons(person_id, body))


@router.delete("/persons/{person_id}", status_code=204, responses=UNFINISHED)
@allow(Role.MANAGE)
async def erase_person(runtime: RuntimeDep, operations: OperationsDep, person_id: str) -> Response:
    """Erase the person with their samples, sightings, features and D-ASM."""
    return erased(complete=await runtime.write(lambda: operations.erase_person(person_id)))


@router.get(_SAMPLE)
@allow(Role.MANAGE)
def get_sample(operations: OperationsDep, person_id: str, sample_id: str) -> schemas.SampleDetail:
    return operations.get_sample(person_id, sample_id)


@router.get(f"{_SAMPLE}/image", response_class=Response, responses=JPEG)
@allow(Role.MANAGE)
def get_sample_image(scope: ScopeDep, person_id: str, sample_id: str) -> Response:
    """The stored face region."""
    return jpeg_reply(scope.persons.sample(person_id, sample_id).face.image)


@router.patch(_SAMPLE)
@allow(Role.MANAGE)
async def correct_sample(
    runtime: RuntimeDep, operations: OperationsDep, person_id: str, sample_id: str, body: schemas.Correction
) -> schemas.SampleDetail:
    """Replace the labelled points. Constrained search finds the others, and the D-ASM is retrained."""
    return await runtime.write(lambda: operations.correct_sample(person_id, sample_id, body))


@router.delete(_SAMPLE, status_code=204, responses=UNFINISHED)
@allow(Role.MANAGE)
async def erase_sample(runtime: RuntimeDep, operations: OperationsDep, person_id: str, sample_id: str) -> Response:
    """Erase the sample and retrain the person without it."""
    return erased(complete=await runtime.write(lambda: operations.erase_sample(person_id, sample_id)))
