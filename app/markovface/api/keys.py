"""The key routes."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.api.schemas.common import Paging
from markovface.api.schemas.keys import IssuedKey, KeyPage, NewKey

router = APIRouter(prefix="/keys", tags=["keys"], responses=documented(404, 422), route_class=StrictRoute)


@router.post("", status_code=201)
@allow(Role.ADMINISTER)
async def create_key(runtime: RuntimeDep, response: Response, body: NewKey) -> IssuedKey:
    """From the first key on, every request needs one, on localhost too."""
    response.headers["Cache-Control"] = "no-store"
    return await runtime.write(lambda: runtime.administration.create_key(body))


@router.get("")
@allow(Role.ADMINISTER)
def list_keys(runtime: RuntimeDep, options: Annotated[Paging, Query()]) -> KeyPage:
    """Those that are stored, and not those of the service's settings."""
    return runtime.administration.list_keys(options)


@router.delete("/{key_id}", status_code=204)
@allow(Role.ADMINISTER)
async def revoke_key(runtime: RuntimeDep, key_id: str) -> None:
    """It stops working on every replica at once."""
    await runtime.write(lambda: runtime.administration.revoke_key(key_id))
