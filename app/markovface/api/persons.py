"""POST /enroll, and the person and sample routes."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Response

from markovface.api import person_schemas as schemas
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.api.uploads import Files, read_upload
from markovface.core.domain import Select
from markovface.core.limits import MAX_NAME_LENGTH
from markovface.services import enrollment

router = APIRouter(tags=["persons"], responses=documented(404, 422))
_SAMPLE = "/persons/{person_id}/samples/{sample_id}"


@router.post("/enroll", status_code=201, responses=documented(413))
async def enroll(
    runtime: RuntimeDep,
    *,
    images: Annotated[Files, File(description="One or more photos of the person.")],
    name: Annotated[str | None, Form(description="A unique label.")] = None,
    person_id: Annotated[str | None, Form(description="May stand instead of `name`.")] = None,
    landmarks: Annotated[Files, File(default_factory=list, description="Each with the file stem of its photo.")],
    force: Annotated[bool, Form(description="Accept a photo that is clearly not this person.")] = False,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
) -> schemas.EnrollReply:
    """Create the person, or add to the person of that name, and retrain their D-ASM. All or nothing."""

    def work() -> enrollment.Enrolled:
        photos, files = ([read_upload(f) for f in part] for part in (images, landmarks))
        return runtime.services.enrollment.enroll(enrollment.Request(photos, name, person_id, files, force, select))

    return schemas.EnrollReply.of(await runtime.compute(work))


@router.get("/persons")
def list_persons(
    runtime: RuntimeDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="The last page's `next_cursor`.")] = "",
    name: Annotated[str, Query(description="Only the person with exactly this name.")] = "",
    search: Annotated[
        str, Query(max_length=MAX_NAME_LENGTH, description="Only names that hold this, in any case.")
    ] = "",
) -> schemas.PersonPage:
    """Persons in the order of their creation."""
    page = runtime.services.persons.page(int(cursor or 0), limit, name or None, search or None)
    items = [schemas.Person.of(person) for person in page.items]
    return schemas.PersonPage(items=items, total=page.total, next_cursor=str(page.next_after or "") or None)


@router.get("/persons/{person_id}")
def show_person(runtime: RuntimeDep, person_id: str) -> schemas.PersonDetail:
    person, samples = runtime.services.persons.show(person_id)
    listed = [schemas.Sample.of(sample) for sample in samples]
    return schemas.PersonDetail(id=person.id, name=person.name, created_at=person.created_at, samples=listed)


@router.patch("/persons/{person_id}", responses=documented(409))
def rename_person(runtime: RuntimeDep, person_id: str, body: schemas.Rename) -> schemas.Person:
    return schemas.Person.of(runtime.services.persons.rename(person_id, body.name))


@router.delete("/persons/{person_id}", status_code=204)
def erase_person(runtime: RuntimeDep, person_id: str) -> None:
    """Erase the person with their samples, features and D-ASM."""
    runtime.services.persons.erase(person_id)


@router.get(_SAMPLE)
def show_sample(runtime: RuntimeDep, person_id: str, sample_id: str) -> schemas.SampleDetail:
    return schemas.SampleDetail.of(runtime.services.persons.sample(person_id, sample_id))


@router.get(f"{_SAMPLE}/image", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def sample_image(runtime: RuntimeDep, person_id: str, sample_id: str) -> Response:
    """The stored face region."""
    image = runtime.services.persons.sample(person_id, sample_id).face.image
    return Response(image, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.patch(_SAMPLE)
async def correct_sample(
    runtime: RuntimeDep, person_id: str, sample_id: str, body: schemas.Correction
) -> schemas.SampleDetail:
    """Replace the labelled points. Constrained search finds the others, and the D-ASM is retrained."""
    sample = await runtime.compute(lambda: runtime.services.persons.correct(person_id, sample_id, body.points))
    return schemas.SampleDetail.of(sample)


@router.delete(_SAMPLE, status_code=204)
async def erase_sample(runtime: RuntimeDep, person_id: str, sample_id: str) -> None:
    """Erase the sample and retrain the person without it."""
    await runtime.compute(lambda: runtime.services.persons.erase_sample(person_id, sample_id))
