"""POST /recognize, /detect, /verify and /preview, and GET /info."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Request, Response, UploadFile

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.images import JPEG, jpeg_reply
from markovface.api.problems import documented
from markovface.api.runtime import OperationsDep, RuntimeDep
from markovface.api.schemas.faces import (
    DetectOptions,
    DetectReply,
    MatchOptions,
    RecognizeReply,
    SearchOptions,
    VerifyReply,
)
from markovface.api.schemas.info import Info
from markovface.api.uploads import OptionalFile, read_optional, read_upload
from markovface.core.domain import Select
from markovface.core.limits import MAX_PREVIEW_SIDE, MAX_REQUEST_BYTES

router = APIRouter(tags=["recognition"], responses=documented(404, 413, 422), route_class=StrictRoute)

Image = Annotated[UploadFile, File(description="A photo.")]
BoxText = Annotated[str | None, Form(description="`x,y,width,height` of a face. Replaces detection.")]
Landmarks = Annotated[OptionalFile, File(description="A landmark file. Replaces detection and GP-ASM.")]


@router.post("/recognize")
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES, keeps=True)
async def recognize(
    runtime: RuntimeDep,
    operations: OperationsDep,
    *,
    image: Image,
    box: BoxText = None,
    landmarks: Landmarks = None,
    options: Annotated[SearchOptions, Query()],
) -> RecognizeReply:
    """Every face in the photo, largest first, with ranked candidates. `match` is null for a stranger."""
    reply, keep = await runtime.compute(
        lambda: operations.look(read_upload(image), box, read_optional(landmarks), options)
    )
    if keep:
        await runtime.write(keep)
    return reply


@router.post("/detect")
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def detect(
    runtime: RuntimeDep,
    operations: OperationsDep,
    *,
    image: Image,
    box: BoxText = None,
    landmarks: Landmarks = None,
    options: Annotated[DetectOptions, Query()],
) -> DetectReply:
    """Boxes, GP-ASM landmarks, pose and quality. Given some landmarks, it completes them by constrained search."""
    return await runtime.compute(lambda: operations.detect(read_upload(image), box, read_optional(landmarks), options))


@router.post("/verify", responses=documented(409))
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def verify(
    runtime: RuntimeDep,
    operations: OperationsDep,
    *,
    image: Image,
    person_id: Annotated[str | None, Form(description="The enrolled person to compare with.")] = None,
    reference: Annotated[OptionalFile, File(description="Or a second photo to compare with.")] = None,
    box: BoxText = None,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
    options: Annotated[MatchOptions, Query()],
) -> VerifyReply:
    """Whether the face in `image` is this person's."""
    return await runtime.compute(
        lambda: operations.verify(read_upload(image), box, person_id, read_optional(reference), select, options)
    )


@router.post("/preview", response_class=Response, responses=JPEG)
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def preview(
    runtime: RuntimeDep,
    operations: OperationsDep,
    image: Image,
    size: Annotated[int, Query(ge=16, le=MAX_PREVIEW_SIDE, description="The most pixels of its longer side.")] = 2048,
) -> Response:
    """The photo as the service sees it: an upright JPEG, on which boxes and landmarks fit once they are scaled."""
    return jpeg_reply(await runtime.compute(lambda: operations.preview(read_upload(image), size)))


@router.get("/info")
@allow(Role.RECOGNIZE)
def get_info(request: Request, operations: OperationsDep) -> Info:
    """The version, the features and the detector in use, and notices for whoever runs the service."""
    return operations.info(confined=request.state.caller.own_collection is not None)
