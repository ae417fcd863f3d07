"""The /docs page: Swagger UI, from files that are installed with the service, so that it needs no internet."""

from fastapi import APIRouter, FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from markovface.api.access import GuardedRoute, allow
from markovface.api.callers import Role

# Keys are typed into this page, so the browser must let it reach no other site.
_POLICY = (
    "default-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)


def install(app: FastAPI) -> None:
    router = APIRouter(route_class=GuardedRoute)

    @router.get("/docs", include_in_schema=False)
    @allow(Role.ANYBODY)
    async def docs_page() -> HTMLResponse:
        page = get_swagger_ui_html(
            openapi_url="openapi.json",
            title="markovface API",
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="console/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
        page.headers["Content-Security-Policy"] = _POLICY
        return page

    app.include_router(router)
    app.mount("/docs", StaticFiles(packages=[("fastapi_swagger", "resources")]))
