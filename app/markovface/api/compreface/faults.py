"""CompreFace's errors."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from markovface.api.schemas.problems import Problem

PREFIX = "/api/v1/"
_OTHER = 0
_FILE_PARTS = ("file", "source_image", "target_image")
_CODES = {
    "no_face": (400, 28),
    "face_not_aligned": (400, 28),
    "several_faces": (400, 31),
    "no_subject": (400, 33),
    "person_not_found": (404, 42),
    "name_taken": (400, 43),
    "sample_not_found": (404, 44),
}
# Some clients look for CompreFace's own words. Ours would also advise options that no client can send.
_MESSAGES = {
    "no_face": "No face is found in the given image",
    "several_faces": "More than one face in the image. Crop it to one.",
    "different_person": "This face is recognised as another subject. Use another photo, or merge the two subjects.",
}


class CompreFaceFault(BaseModel):
    """Why a request to CompreFace's API failed."""

    message: str
    code: int


def translated(problem: Problem, headers: Mapping[str, str], missing: Sequence[str]) -> tuple[int, CompreFaceFault]:
    """One of our errors, with the status and number that CompreFace's clients expect."""
    status, number, cause = problem.status, _OTHER, problem.errors[0] if problem.errors else problem
    if cause.code == "unauthorized":
        status, number = (404, 10) if headers.get("x-api-key") else (400, 20)
    elif missing:
        status, number = 400, 34 if missing[0] in _FILE_PARTS else 33
    elif cause.code in _CODES:
        status, number = _CODES[cause.code]
    message = _MESSAGES.get(cause.code, cause.detail)
    return 400 if status in (409, 422) else status, CompreFaceFault(message=message, code=number)
