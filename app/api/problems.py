"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app import errors

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[errors.MarkovFaceError], int] = {
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
}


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


class ProblemResponse(JSONResponse):
    media_type = MEDIA_TYPE

    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        files: list[FileProblem] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, errors=files)
        retry = {"Retry-After": "1"} if status == HTTPStatus.SERVICE_UNAVAILABLE else {}
        super().__init__(body.model_dump(exclude_none=True), status, {**retry, **(headers or {})})


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.MarkovFaceError)
    async def ours(_: Request, error: errors.MarkovFaceError) -> ProblemResponse:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
        files = None
        if isinstance(error, errors.RefusedError):
            files = [FileProblem(filename=r.filename, code=r.code, detail=r.detail) for r in error.reasons]
        return ProblemResponse(status, error.code, error.detail, files)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> ProblemResponse:
        causes = (f"{'.'.join(map(str, problem['loc'][:2]))}: {problem['msg']}." for problem in error.errors()[:5])
        return ProblemResponse(422, "invalid_request", " ".join(causes))

    @app.exception_handler(HTTPException)
    async def framework(_: Request, error: HTTPException) -> ProblemResponse:
        code = _FRAMEWORK_CODES.get(error.status_code, "bad_request")
        return ProblemResponse(error.status_code, code, error.detail, headers=error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, _error: Exception) -> ProblemResponse:
        return ProblemResponse(500, "internal_error", "The service failed. Its log has the cause.")

    generate = app.openapi

    def with_problem_schema() -> dict[str, Any]:
        """FastAPI can only attach a model to its default media type, so this one is added by hand."""
        document = generate()
        schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {"Problem": schema}
        return document

    app.openapi = with_problem_schema  # type: ignore[method-assign]


_FRAMEWORK_CODES = {404: "not_found", 405: "method_not_allowed", 413: "request_too_large"}
