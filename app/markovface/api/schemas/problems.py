"""Errors as RFC 9457 problem documents, and back."""

from http import HTTPStatus
from typing import Self

from pydantic import BaseModel, Field

from markovface.core import errors
from markovface.core.errors import MarkovFaceError

_STATUSES: dict[type[MarkovFaceError], int] = {
    errors.TooLargeError: 413,
    errors.StalledError: 408,
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.UnknownKeyError: 401,
    errors.ForbiddenError: 403,
}


class FileProblem(BaseModel):
    """Why one file of an enrollment was refused."""

    filename: str | None
    code: str
    detail: str


class Problem(BaseModel):
    """Why a request failed."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="A stable name for the cause.")
    detail: str
    errors: list[FileProblem] | None = Field(None, description="Each refused file of an enrollment.")

    @classmethod
    def of(cls, error: MarkovFaceError, status: int | None = None) -> Self:
        status = status or next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
        reasons = error.reasons if isinstance(error, errors.RefusedError) else ()
        files = [FileProblem(filename=r.filename, code=r.code, detail=r.detail) for r in reasons] or None
        return cls(title=HTTPStatus(status).phrase, status=status, code=error.code, detail=error.detail, errors=files)

    def error(self) -> MarkovFaceError:
        """The exception that the server raised."""
        if self.errors:
            causes = ((file, file.detail.removeprefix(f"{file.filename}: ")) for file in self.errors)
            return errors.RefusedError([errors.InputError(file.code, cause, file.filename) for file, cause in causes])
        kinds = (kind for kind, status in _STATUSES.items() if status == self.status)
        return next(kinds, errors.UnavailableError)(self.code, self.detail)
