"""The collection routes. A key with a collection of its own sees no other."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Caller, Role
from markovface.api.erasures import UNFINISHED, erased
from markovface.api.problems import documented
from markovface.api.runtime import RuntimeDep
from markovface.api.schemas.collections import Collection, CollectionChange, CollectionPage, NewCollection
from markovface.api.schemas.common import Paging
from markovface.core.domain import CollectionRef

router = APIRouter(prefix="/collections", tags=["collections"], responses=documented(404, 422), route_class=StrictRoute)


async def _reached(request: Request, name: str) -> CollectionRef:
    caller: Caller = request.state.caller
    return caller.reach(name)


Reached = Annotated[CollectionRef, Depends(_reached)]


@router.post("", status_code=201, responses=documented(409))
@allow(Role.ADMINISTER)
async def create_collection(runtime: RuntimeDep, body: NewCollection) -> Collection:
    return await runtime.write(lambda: runtime.administration.create_collection(body))


@router.get("")
@allow(Role.MANAGE, scoped=False)
def list_collections(request: Request, runtime: RuntimeDep, options: Annotated[Paging, Query()]) -> CollectionPage:
    if own := request.state.caller.own_collection:
        return CollectionPage(items=[runtime.administration.get_collection(own)], total=1, next_cursor=None)
    return runtime.administration.list_collections(options)


@router.get("/{name}")
@allow(Role.MANAGE, scoped=False)
def get_collection(runtime: RuntimeDep, collection: Reached) -> Collection:
    return runtime.administration.get_collection(collection)


@router.patch("/{name}")
@allow(Role.MANAGE, scoped=False)
async def update_collection(runtime: RuntimeDep, collection: Reached, body: CollectionChange) -> Collection:
    return await runtime.write(lambda: runtime.administration.update_collection(collection, body))


@router.delete("/{name}", status_code=204, responses=UNFINISHED | documented(409))
@allow(Role.ADMINISTER)
async def erase_collection(runtime: RuntimeDep, name: str) -> Response:
    """Erase the collection with its persons, its sightings and its keys."""
    return erased(complete=await runtime.write(lambda: runtime.administration.erase_collection(name)))
