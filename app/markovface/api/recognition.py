"""POST /recognize, /detect and /verify."""

import math
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, UploadFile

from markovface.api import face_schemas as schemas
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.api.uploads import OptionalFile, read_upload
from markovface.core.domain import Mode, Select
from markovface.core.errors import InputError
from markovface.core.limits import MAX_CANDIDATES
from markovface.pipeline import recognizer
from markovface.services.faces import Photo
from markovface.vision.geometry.box import Box
from markovface.vision.labels.pairing import single

router = APIRouter(tags=["recognition"], responses=documented(413, 422))

Image = Annotated[UploadFile, File(description="A photo.")]
BoxText = Annotated[str | None, Form(description="`x,y,width,height` of a face. Replaces detection.")]
Landmarks = Annotated[OptionalFile, File(description="A landmark file. Replaces detection and GP-ASM.")]
ShortlistText = Annotated[
    str, Query(pattern=r"^(auto|all|[1-9][0-9]{0,8})$", description="States of the chain: `auto`, `all` or a number.")
]


@router.post("/recognize")
async def recognize(
    runtime: RuntimeDep,
    *,
    image: Image,
    box: BoxText = None,
    landmarks: Landmarks = None,
    top_k: Annotated[int, Query(ge=1, le=MAX_CANDIDATES)] = 5,
    mode: Mode = Mode.MIXTURE,
    shortlist: ShortlistText = "auto",
    explain: bool = False,
) -> schemas.RecognizeReply:
    """Every face in the photo, largest first, with ranked candidates. `match` is null for a stranger."""
    states: recognizer.Shortlist = "auto" if shortlist == "auto" else "all" if shortlist == "all" else int(shortlist)

    def work() -> schemas.RecognizeReply:
        query = recognizer.Query(mode, states, top_k)
        scene = runtime.services.recognition.recognize(_photo(image, box, landmarks), query)
        return schemas.RecognizeReply.of(scene, explain=explain)

    return await runtime.compute(work)


@router.post("/detect")
async def detect(
    runtime: RuntimeDep, *, image: Image, box: BoxText = None, landmarks: Landmarks = None
) -> schemas.DetectReply:
    """Boxes, GP-ASM landmarks and pose. Given some landmarks, it completes them by constrained search."""
    scene = await runtime.compute(lambda: runtime.services.recognition.detect(_photo(image, box, landmarks)))
    return schemas.DetectReply.of(scene)


@router.post("/verify", responses=documented(404, 409))
async def verify(
    runtime: RuntimeDep,
    *,
    image: Image,
    person_id: Annotated[str | None, Form(description="The enrolled person to compare with.")] = None,
    reference: Annotated[OptionalFile, File(description="Or a second photo to compare with.")] = None,
    box: BoxText = None,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
) -> schemas.VerifyReply:
    """Whether the face in `image` is this person's."""
    if (person_id is None) == (reference is None):
        raise InputError("person_or_reference", "Send either `person_id` or a second photo in `reference`.")

    def work() -> schemas.VerifyReply:
        against = Photo(read_upload(reference)) if reference else str(person_id)
        face, found = runtime.services.recognition.verify(_photo(image, box, None), against, select)
        best = found.candidates[0]
        return schemas.VerifyReply(
            match=found.accepted, confidence=best.confidence, distance=best.distance, box=schemas.Box.of(face)
        )

    return await runtime.compute(work)


def _photo(image: UploadFile, box: str | None, landmarks: UploadFile | None) -> Photo:
    upload = read_upload(image)
    labels = single(upload.filename, read_upload(landmarks)) if landmarks else None
    return Photo(upload, labels, _box(box) if box else None)


def _box(text: str) -> Box:
    try:
        values = [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        values = []
    if len(values) != 4 or not all(map(math.isfinite, values)):
        raise InputError("bad_box", "`box` is four numbers: x,y,width,height.")
    return Box(*values)
