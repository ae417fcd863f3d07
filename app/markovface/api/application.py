"""Builds the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from markovface.api import (
    collections,
    console,
    docs,
    health,
    keys,
    openapi,
    persons,
    problems,
    recognition,
    sightings,
    videos,
)
from markovface.api.compreface import collection
from markovface.api.compreface import recognition as compreface_recognition
from markovface.api.compreface.clients import CompreFaceClients
from markovface.api.compreface.faults import CompreFaceFault
from markovface.api.metrics import Metrics
from markovface.api.monitoring import Monitoring
from markovface.api.runtime import open_runtime
from markovface.core.settings import Settings, load_settings


def create_worker_app() -> FastAPI:
    """For `serve`, which has checked the database and the settings once for all its workers."""
    return create_app(is_prepared=True)


def create_app(settings: Settings | None = None, *, is_prepared: bool = False) -> FastAPI:
    settings, metrics = settings or load_settings(), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        with open_runtime(settings, is_prepared=is_prepared) as runtime:
            yield {"runtime": runtime, "metrics": metrics}

    app = FastAPI(
        title="markovface",
        summary="Face recognition with person-specific shape models and a Markov chain.",
        version=version("markovface"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=openapi.operation_id,
        # Its spans would hold queries, and those hold names.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,  # a DELETE whose id is empty must not be sent on to the whole collection
    )
    ours = (recognition.router, videos.router, persons.router, sightings.router, collections.router, keys.router)
    compreface = (compreface_recognition.router, collection.router)
    for router in ours:
        app.include_router(router, responses=problems.documented(400, 401, 403, 503))
    for router in compreface:
        app.include_router(router, tags=["CompreFace"], responses={"default": {"model": CompreFaceFault}})
    app.include_router(health.router)
    console.install(app)
    docs.install(app)
    problems.install(app)
    openapi.install(app, (*ours, *compreface, health.router), has_keys=settings.has_keys)
    app.add_middleware(CompreFaceClients)
    app.add_middleware(Monitoring, metrics=metrics)
    return app
