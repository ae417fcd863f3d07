"""POST /enroll, and the person and sample routes."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response

from markovface.api.access import GuardedRoute, Role, allow
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.api.schemas import persons as schemas
from markovface.api.schemas.faces import DetectOptions
from markovface.api.uploads import Files, read_upload
from markovface.core.domain import Select
from markovface.core.limits import MAX_REQUEST_BYTES
from markovface.services.enrollment import Examined

router = APIRouter(tags=["persons"], responses=documented(404, 422), route_class=GuardedRoute)
_SAMPLE = "/persons/{person_id}/samples/{sample_id}"


@router.post("/enroll", status_code=201, responses=documented(413))
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def enroll(
    runtime: RuntimeDep,
    *,
    images: Annotated[Files, File(description="One or more photos of the person.")],
    name: Annotated[str | None, Form(description="A unique label.")] = None,
    person_id: Annotated[str | None, Form(description="May stand instead of `name`.")] = None,
    landmarks: Annotated[Files, File(default_factory=list, description="Each with the file stem of its photo.")],
    force: Annotated[bool, Form(description="Accept photos that do not pass as this person.")] = False,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
    options: Annotated[DetectOptions, Query()],
) -> schemas.EnrollReply:
    """Create the person, or add to the person of that name, and retrain their D-ASM. All or nothing."""

    def examine() -> Examined:
        photos, files = ([read_upload(file) for file in part] for part in (images, landmarks))
        return runtime.operations.examine(photos, files, name, person_id, select, options, force=force)

    examined = await runtime.compute(examine)
    return await runtime.write(lambda: runtime.operations.store(examined))


@router.get("/persons")
@allow(Role.MANAGE)
def list_persons(runtime: RuntimeDep, options: Annotated[schemas.PageOptions, Query()]) -> schemas.PersonPage:
    """Persons in the order of their creation."""
    return runtime.operations.list_persons(options)


@router.get("/persons/{person_id}")
@allow(Role.MANAGE)
def get_person(runtime: RuntimeDep, person_id: str) -> schemas.PersonDetail:
    return runtime.operations.get_person(person_id)


@router.patch("/persons/{person_id}", responses=documented(409))
@allow(Role.MANAGE)
async def rename_person(runtime: RuntimeDep, person_id: str, body: schemas.Rename) -> schemas.Person:
    return await runtime.write(lambda: runtime.operations.rename_person(person_id, body))


@router.delete("/persons/{person_id}", status_code=204)
@allow(Role.MANAGE)
async def erase_person(runtime: RuntimeDep, person_id: str) -> None:
    """Erase the person with their samples, features and D-ASM."""
    await runtime.write(lambda: runtime.operations.erase_person(person_id))


@router.get(_SAMPLE)
@allow(Role.MANAGE)
def get_sample(runtime: RuntimeDep, person_id: str, sample_id: str) -> schemas.SampleDetail:
    return runtime.operations.get_sample(person_id, sample_id)


@router.get(f"{_SAMPLE}/image", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
@allow(Role.MANAGE)
def get_sample_image(runtime: RuntimeDep, person_id: str, sample_id: str) -> Response:
    """The stored face region."""
    image = runtime.services.persons.sample(person_id, sample_id).face.image
    return Response(image, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.patch(_SAMPLE)
@allow(Role.MANAGE)
async def correct_sample(
    runtime: RuntimeDep, person_id: str, sample_id: str, body: schemas.Correction
) -> schemas.SampleDetail:
    """Replace the labelled points. Constrained search finds the others, and the D-ASM is retrained."""
    return await runtime.write(lambda: runtime.operations.correct_sample(person_id, sample_id, body))


@router.delete(_SAMPLE, status_code=204)
@allow(Role.MANAGE)
async def erase_sample(runtime: RuntimeDep, person_id: str, sample_id: str) -> None:
    """Erase the sample and retrain the person without it."""
    await runtime.write(lambda: runtime.operations.erase_sample(person_id, sample_id))
