"""Probes for a supervisor, and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from markovface.api.access import GuardedRoute, Role, allow
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep

router = APIRouter(tags=["health"], route_class=GuardedRoute)


class Status(BaseModel):
    """The reply to a probe that passes."""

    status: Literal["ok"] = "ok"


@router.get("/healthz")
@allow(Role.ANYBODY)
async def check_alive() -> Status:
    return Status()


@router.get("/readyz", responses=documented(503))
@allow(Role.ANYBODY)
def check_ready(runtime: RuntimeDep) -> Status:
    """The models are loaded and warm, the database answers, and the gallery is current."""
    runtime.services.gallery.snapshot()
    return Status()


@router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **documented(401, 403)}
)
@allow(Role.MANAGE)
def get_metrics(request: Request, runtime: RuntimeDep) -> Response:
    """For Prometheus. It answers while the database is down, too."""
    text = request.state.metrics.text(runtime.services.gallery.known_persons)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
