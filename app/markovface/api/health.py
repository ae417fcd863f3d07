"""Probes for a supervisor, and metrics."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.metrics import Metrics
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.core.errors import UnavailableError

router = APIRouter(tags=["health"], responses=documented(422), route_class=StrictRoute)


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
    """The models are loaded and warm, the database answers, and the default collection is current."""
    runtime.services.within().gallery.snapshot()
    return Status()


@router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **documented(401, 403, 503)}
)
@allow(Role.ADMINISTER, in_outage=True)
def get_metrics(request: Request, runtime: RuntimeDep) -> Response:
    """For Prometheus. It answers while the database is down, too."""
    metrics: Metrics = request.state.metrics
    with suppress(UnavailableError):
        metrics.persons = runtime.services.collections.enrolled()
    return Response(metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
