"""Turns every failure into a reply."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from markovface.api.callers import identify
from markovface.api.compreface import faults
from markovface.api.schemas.problems import Problem
from markovface.core.errors import MarkovFaceError, UnavailableError, invalid_request

MEDIA_TYPE = "application/problem+json"
_NO_ROUTE = {404: "not_found", 405: "method_not_allowed"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


def failure(
    request: Request, problem: Problem, headers: Mapping[str, str] | None = None, missing: Sequence[str] = ()
) -> JSONResponse:
    """`missing` names the required parts that the request lacks, since CompreFace has codes for those."""
    headers = {**_HEADERS.get(problem.status, {}), **(headers or {})}
    if request.scope["path"].startswith(faults.PREFIX):
        status, fault = faults.translated(problem, request.headers, missing)
        return JSONResponse(fault.model_dump(), status, headers)
    return JSONResponse(problem.model_dump(exclude_none=True), problem.status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def install(app: FastAPI) -> None:
    @app.exception_handler(MarkovFaceError)
    async def ours(request: Request, error: MarkovFaceError) -> JSONResponse:
        return failure(request, Problem.of(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        missing = [str(problem["loc"][-1]) for problem in error.errors() if problem["type"] == "missing"]
        return failure(request, Problem.of(invalid_request(error.errors())), missing=missing)

    @app.exception_handler(HTTPException)
    async def framework(request: Request, error: HTTPException) -> JSONResponse:
        # FastAPI blames the body for whatever happens while it is read.
        if isinstance(error.__cause__, MarkovFaceError):
            return await ours(request, error.__cause__)
        if isinstance(error.__cause__, OSError):
            return await ours(request, UnavailableError("no_space", "The upload cannot be held: the disk may be full."))
        try:
            if error.status_code in _NO_ROUTE:  # a wrong key is the likelier mistake, so it is reported first
                await identify(request, in_outage=True)
        except MarkovFaceError as refusal:
            return await ours(request, refusal)
        cause = MarkovFaceError(_NO_ROUTE.get(error.status_code, "bad_request"), error.detail)
        return failure(request, Problem.of(cause, error.status_code), error.headers)
