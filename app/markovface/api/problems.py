"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Self

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Scope

from markovface.api.compreface import faults
from markovface.core import errors
from markovface.core.errors import MarkovFaceError

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[MarkovFaceError], int] = {
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
}
_FRAMEWORK_CODES = {404: "not_found", 405: "method_not_allowed", 413: "request_too_large"}


class FileProblem(BaseModel):
    filename: str | None
    code: str
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="A stable name for the cause.")
    detail: str
    errors: list[FileProblem] | None = Field(None, description="Each refused file of an enrollment.")

    @classmethod
    def of(cls, error: MarkovFaceError) -> Self:
        status, files = _status_and_files(error)
        return cls(title=HTTPStatus(status).phrase, status=status, code=error.code, detail=error.detail, errors=files)


def failure(
    scope: Scope, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return _response(scope, Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail), headers)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def install(app: FastAPI) -> None:
    @app.exception_handler(MarkovFaceError)
    async def ours(request: Request, error: MarkovFaceError) -> JSONResponse:
        return _response(request.scope, Problem.of(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        causes = (f"{'.'.join(map(str, problem['loc'][:2]))}: {problem['msg']}." for problem in error.errors()[:5])
        return failure(request.scope, 422, "invalid_request", " ".join(causes))

    @app.exception_handler(HTTPException)
    async def framework(request: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, OSError):  # FastAPI blames the body for whatever happens while it is read
            return failure(request.scope, 503, "no_space", "The upload cannot be held: the disk may be full.")
        code = _FRAMEWORK_CODES.get(error.status_code, "bad_request")
        return failure(request.scope, error.status_code, code, error.detail, error.headers)

    generate = app.openapi

    def with_problem_schema() -> dict[str, Any]:
        """FastAPI can only attach a model to its default media type, so this one is added by hand."""
        document = generate()
        schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {"Problem": schema}
        return document

    app.openapi = with_problem_schema  # type: ignore[method-assign]


def _status_and_files(error: MarkovFaceError) -> tuple[int, list[FileProblem] | None]:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    reasons = error.reasons if isinstance(error, errors.RefusedError) else ()
    return status, [FileProblem(filename=r.filename, code=r.code, detail=r.detail) for r in reasons] or None


def _response(scope: Scope, problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = {**({"Retry-After": "1"} if problem.status == 503 else {}), **(headers or {})}
    if scope["path"].startswith(faults.PREFIX):
        cause = problem.errors[0] if problem.errors else problem
        status, fault = faults.translated(problem.status, cause.code, cause.detail, Request(scope).headers)
        return JSONResponse(fault.model_dump(), status, headers)
    return JSONResponse(problem.model_dump(exclude_none=True), problem.status, headers, MEDIA_TYPE)
