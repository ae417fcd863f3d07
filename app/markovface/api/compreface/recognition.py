"""CompreFace's routes that look at a photo."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, UploadFile

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role
from markovface.api.compreface import schemas
from markovface.api.runtime import RuntimeDep, ScopeDep
from markovface.core.limits import MAX_CANDIDATES, MAX_REQUEST_BYTES
from markovface.pipeline import search
from markovface.pipeline.recognizer import Identification
from markovface.services.faces import Scene

router = APIRouter(prefix="/api/v1", route_class=GuardedRoute)
Options = Annotated[schemas.Options, Depends()]


@router.post("/recognition/recognize", response_model_exclude_none=True)
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def recognize_faces(
    runtime: RuntimeDep,
    scope: ScopeDep,
    file: UploadFile,
    options: Options,
    prediction_count: Annotated[int, Query(ge=-1)] = 1,
) -> schemas.CompreFaceRecognitions:
    count = MAX_CANDIDATES if prediction_count < 0 else min(max(prediction_count, 1), MAX_CANDIDATES)
    query = search.Query(top_k=count)
    scene = await runtime.compute(lambda: scope.recognition.recognize(options.photo(file), query).scene)

    def subjects(seen: Identification) -> list[schemas.CompreFaceSimilar]:
        """Never empty: clients read the first one unguarded."""
        pairs = zip(seen.candidates, schemas.similarities(seen), strict=True)
        found = [
            schemas.CompreFaceSimilar(subject=candidate.entry.name, similarity=score) for candidate, score in pairs
        ]
        return found or [schemas.CompreFaceSimilar(subject="unknown", similarity=0)]

    faces = [
        schemas.CompreFaceRecognized(**options.fields(seen.face, seen.landmarks, scene), subjects=subjects(seen))
        for seen in options.chosen(scene)
    ]
    return schemas.CompreFaceRecognitions(result=faces)


@router.post("/detection/detect", response_model_exclude_none=True)
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def detect_faces(
    runtime: RuntimeDep, scope: ScopeDep, file: UploadFile, options: Options
) -> schemas.CompreFaceDetections:
    scene = await runtime.compute(lambda: scope.recognition.detect(options.photo(file)))
    faces = [
        schemas.CompreFaceDetected(**options.fields(face, face.landmarks, scene)) for face in options.chosen(scene)
    ]
    return schemas.CompreFaceDetections(result=faces)


@router.post("/recognition/faces/{image_id}/verify", response_model_exclude_none=True)
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def verify_example(
    runtime: RuntimeDep, scope: ScopeDep, image_id: str, file: UploadFile, options: Options
) -> schemas.CompreFaceComparisons:
    def work() -> schemas.CompreFaceComparisons:
        person = scope.persons.owner(image_id)
        stored = scope.persons.sample(person.id, image_id).face
        _, scene = scope.recognition.compare_all(options.photo(file), stored)
        return schemas.CompreFaceComparisons(
            result=[_compared(seen, scene, options, person.name) for seen in options.chosen(scene)]
        )

    return await runtime.compute(work)


@router.post("/verification/verify", response_model_exclude_none=True)
@allow(Role.RECOGNIZE, MAX_REQUEST_BYTES)
async def verify_faces(
    runtime: RuntimeDep, scope: ScopeDep, source_image: UploadFile, target_image: UploadFile, options: Options
) -> schemas.CompreFaceVerifications:
    def work() -> schemas.CompreFaceVerifications:
        photos = (options.photo(file) for file in (target_image, source_image))
        source, scene = scope.recognition.compare_all(*photos)
        matches = [_compared(seen, scene, options) for seen in options.chosen(scene)]
        face = schemas.CompreFaceDetected(**options.fields(source.faces[0], source.faces[0].landmarks, source))
        return schemas.CompreFaceVerifications(
            result=[schemas.CompreFaceVerified(source_image_face=face, face_matches=matches)]
        )

    return await runtime.compute(work)


def _compared(
    seen: Identification, scene: Scene[Identification], options: schemas.Options, subject: str | None = None
) -> schemas.CompreFaceCompared:
    similarity = max(schemas.similarities(seen), default=0)
    return schemas.CompreFaceCompared(
        **options.fields(seen.face, seen.landmarks, scene), similarity=similarity, subject=subject
    )
