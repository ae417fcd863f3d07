"""Probes for a supervisor, and a way in for a browser."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from app.api.problems import documented
from app.api.runtime import RuntimeDep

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


@router.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")
