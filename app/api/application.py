"""Builds the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import APIKeyHeader, HTTPBearer

from app.api import health, persons, problems, recognition
from app.api.access import AccessControl, BodyLimit
from app.api.request_log import RequestLog
from app.api.runtime import Runtime, open_runtime
from app.settings import Settings, load_settings


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or load_settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Runtime]]:
        with open_runtime(settings) as runtime:
            yield {"runtime": runtime}

    app = FastAPI(
        title="markovface",
        summary="Face recognition with person-specific shape models and a Markov chain.",
        version=version("markovface"),
        lifespan=lifespan,
        redoc_url=None,
    )
    # These only tell the docs page about keys. AccessControl checks them.
    schemes = [Depends(HTTPBearer(auto_error=False)), Depends(APIKeyHeader(name="x-api-key", auto_error=False))]
    for router in (recognition.router, persons.router):
        responses = problems.documented(400, 401, 403, 503)
        app.include_router(router, dependencies=schemes if settings.has_keys else [], responses=responses)
    app.include_router(health.router)
    problems.install(app)
    app.add_middleware(BodyLimit)
    app.add_middleware(AccessControl, settings=settings)
    app.add_middleware(RequestLog)
    return app
