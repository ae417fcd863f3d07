"""The web console: static files that use only the public API."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role

_STATIC = Path(__file__).parent / "static"
_POLICY = "default-src 'self'; img-src 'self' blob: data:; media-src blob:; base-uri 'none'; frame-ancestors 'none'"


class _Files(StaticFiles):
    """A browser asks for each again, so that it never mixes the modules of two releases."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        (response := super().file_response(*arguments, **options)).headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    router = APIRouter(route_class=GuardedRoute)

    @router.get("/", include_in_schema=False)
    @allow(Role.ANYBODY)
    async def page() -> FileResponse:
        return FileResponse(
            _STATIC / "index.html", headers={"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
        )

    app.include_router(router)
    app.mount("/console", _Files(directory=_STATIC))
