"""CompreFace's errors."""

from collections.abc import Mapping

from pydantic import BaseModel

PREFIX = "/api/v1/"
_OTHER = 0
_CODES = {
    "no_face": (400, 28),
    "face_not_aligned": (400, 28),
    "several_faces": (400, 31),
    "no_subject": (400, 33),
    "person_not_found": (404, 42),
    "name_taken": (400, 43),
    "sample_not_found": (404, 44),
}


class Fault(BaseModel):
    message: str
    code: int


def translated(status: int, code: str, detail: str, headers: Mapping[str, str]) -> tuple[int, Fault]:
    """One of our errors, with the status and number that CompreFace's clients expect."""
    number = _OTHER
    if code == "unauthorized":
        status, number = (404, 10) if headers.get("x-api-key") else (400, 20)
    elif code == "invalid_request" and "Field required" in detail:
        status, number = 400, 34 if detail.startswith(("body.file", "body.source_image", "body.target_image")) else 33
    elif code in _CODES:
        status, number = _CODES[code]
    # Some clients look for CompreFace's own words.
    message = "No face is found in the given image" if code == "no_face" else detail
    return 400 if status in (409, 422) else status, Fault(message=message, code=number)
