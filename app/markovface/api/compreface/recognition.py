"""CompreFace's routes that look at a photo."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, UploadFile

from markovface.api.compreface import schemas
from markovface.api.runtime import RuntimeDep
from markovface.api.uploads import read_upload
from markovface.core.limits import MAX_CANDIDATES
from markovface.pipeline import recognizer
from markovface.services.faces import Photo
from markovface.services.recognition import SeenFace

router = APIRouter(prefix="/api/v1")
Options = Annotated[schemas.Options, Depends()]


@router.post("/recognition/recognize", response_model_exclude_none=True)
async def recognize_faces(
    runtime: RuntimeDep, file: UploadFile, options: Options, prediction_count: Annotated[int, Query(ge=-1)] = 1
) -> schemas.Recognitions:
    count = MAX_CANDIDATES if prediction_count < 0 else min(max(prediction_count, 1), MAX_CANDIDATES)
    query = recognizer.Query(top_k=count)
    scene = await runtime.compute(lambda: runtime.services.recognition.recognize(Photo(read_upload(file)), query))

    def subjects(seen: SeenFace) -> list[schemas.Similar]:
        """Never empty: clients read the first one unguarded."""
        pairs = zip(seen.found.candidates, schemas.similarities(seen.found), strict=True)
        found = [schemas.Similar(subject=candidate.entry.name, similarity=score) for candidate, score in pairs]
        return found or [schemas.Similar(subject="unknown", similarity=0)]

    faces = [schemas.Recognized(**options.fields(seen), subjects=subjects(seen)) for seen in options.chosen(scene)]
    return schemas.Recognitions(result=faces)


@router.post("/detection/detect", response_model_exclude_none=True)
async def detect_faces(runtime: RuntimeDep, file: UploadFile, options: Options) -> schemas.Detections:
    scene = await runtime.compute(lambda: runtime.services.recognition.detect(Photo(read_upload(file))))
    return schemas.Detections(result=[schemas.Detected(**options.fields(seen)) for seen in options.chosen(scene)])


@router.post("/recognition/faces/{image_id}/verify", response_model_exclude_none=True)
async def verify_example(runtime: RuntimeDep, image_id: str, file: UploadFile, options: Options) -> schemas.Comparisons:
    def work() -> schemas.Comparisons:
        person = runtime.services.persons.owner(image_id)
        stored = runtime.services.persons.sample(person.id, image_id).face
        _, scene = runtime.services.recognition.compare_all(Photo(read_upload(file)), stored)
        return schemas.Comparisons(result=[_compared(seen, options, person.name) for seen in options.chosen(scene)])

    return await runtime.compute(work)


@router.post("/verification/verify", response_model_exclude_none=True)
async def verify_faces(
    runtime: RuntimeDep, source_image: UploadFile, target_image: UploadFile, options: Options
) -> schemas.Verifications:
    def work() -> schemas.Verifications:
        photos = (Photo(read_upload(file)) for file in (target_image, source_image))
        source, scene = runtime.services.recognition.compare_all(*photos)
        matches = [_compared(seen, options) for seen in options.chosen(scene)]
        face = schemas.Detected(**options.fields(source))
        return schemas.Verifications(result=[schemas.Verified(source_image_face=face, face_matches=matches)])

    return await runtime.compute(work)


def _compared(seen: SeenFace, options: schemas.Options, subject: str | None = None) -> schemas.Compared:
    similarity = max(schemas.similarities(seen.found), default=0)
    return schemas.Compared(**options.fields(seen), similarity=similarity, subject=subject)
