"""Probes for a supervisor, and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep

router = APIRouter(tags=["health"])


class Status(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Status:
    return Status()


@router.get("/readyz", responses=documented(503))
def ready(runtime: RuntimeDep) -> Status:
    """The models are loaded and warm, the database answers, and the gallery is current."""
    runtime.services.registry.snapshot()
    return Status()


@router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **documented(401, 403)}
)
def metrics(request: Request, runtime: RuntimeDep) -> Response:
    """For Prometheus. It answers while the database is down, too."""
    text = request.state.metrics.text(runtime.services.registry.known_persons)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
