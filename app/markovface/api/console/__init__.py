"""The web console: static files that use only the public API."""

from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role

_STATIC = Path(__file__).parent / "static"
_POLICY = "default-src 'self'; img-src 'self' blob: data:; media-src blob:; base-uri 'none'; frame-ancestors 'none'"


def install(app: FastAPI) -> None:
    router = APIRouter(route_class=GuardedRoute)

    @router.get("/", include_in_schema=False)
    @allow(Role.ANYBODY)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers={"Content-Security-Policy": _POLICY})

    app.include_router(router)
    app.mount("/console", StaticFiles(directory=_STATIC))
