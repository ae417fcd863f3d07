"""The sighting and group routes."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.erasures import UNFINISHED, erased
from markovface.api.images import JPEG, jpeg_reply
from markovface.api.problems import documented
from markovface.api.recognition import BoxText, Image
from markovface.api.runtime import ArchiveDep, RuntimeDep
from markovface.api.schemas import sightings as schemas
from markovface.api.schemas.persons import EnrollReply
from markovface.api.uploads import read_upload
from markovface.core.domain import Select
from markovface.core.limits import MAX_REQUEST_BYTES

router = APIRouter(tags=["sightings"], responses=documented(404, 422), route_class=StrictRoute)
_ONE = "/sightings/{sighting_id}"


@router.get("/sightings")
@allow(Role.MANAGE)
def list_sightings(
    archive: ArchiveDep, options: Annotated[schemas.SightingPageOptions, Query()]
) -> schemas.SightingPage:
    """The faces that `keep=true` has kept."""
    return archive.list_sightings(options)


@router.delete("/sightings", status_code=204, responses=UNFINISHED)
@allow(Role.MANAGE)
async def erase_sightings(
    runtime: RuntimeDep, archive: ArchiveDep, options: Annotated[schemas.SightingFilter, Query()]
) -> Response:
    """Erase all that fit. It needs a filter."""
    return erased(complete=await runtime.write(lambda: archive.erase_sightings(options)))


@router.post("/sightings/search", responses=documented(413))
@allow(Role.MANAGE, MAX_REQUEST_BYTES)
async def search_sightings(
    runtime: RuntimeDep,
    archive: ArchiveDep,
    *,
    image: Image,
    box: BoxText = None,
    select: Annotated[Select, Form(description="Which face to take from a photo with several.")] = Select.ONLY,
    options: Annotated[schemas.FindOptions, Query()],
) -> schemas.FindReply:
    """Where else this face was seen. Nothing of the photo is kept."""
    return await runtime.compute(lambda: archive.search_sightings(read_upload(image), box, select, options))


@router.post("/sightings/known", responses=documented(413))
@allow(Role.RECORD)
def known_sources(archive: ArchiveDep, body: schemas.Stamps) -> schemas.KnownSources:
    """Which files a scan can skip."""
    return archive.known_sources(body)


@router.get(_ONE)
@allow(Role.MANAGE)
def get_sighting(archive: ArchiveDep, sighting_id: str) -> schemas.Sighting:
    return archive.get_sighting(sighting_id)


@router.get(f"{_ONE}/image", response_class=Response, responses=JPEG)
@allow(Role.MANAGE)
def get_sighting_image(archive: ArchiveDep, sighting_id: str) -> Response:
    """The crop of the face."""
    return jpeg_reply(archive.sighting_image(sighting_id))


@router.patch(_ONE)
@allow(Role.MANAGE)
async def correct_sighting(
    runtime: RuntimeDep, archive: ArchiveDep, sighting_id: str, body: schemas.SightingChange
) -> schemas.Sighting:
    """Say who it is, or who it is not. Nothing but another correction changes that."""
    return await runtime.write(lambda: archive.correct_sighting(sighting_id, body))


@router.delete(_ONE, status_code=204, responses=UNFINISHED)
@allow(Role.MANAGE)
async def erase_sighting(runtime: RuntimeDep, archive: ArchiveDep, sighting_id: str) -> Response:
    return erased(complete=await runtime.write(lambda: archive.erase_sighting(sighting_id)))


@router.get("/groups")
@allow(Role.MANAGE)
def list_groups(archive: ArchiveDep, options: Annotated[schemas.GroupPageOptions, Query()]) -> schemas.GroupPage:
    """Unnamed sightings that are one person, largest first."""
    return archive.list_groups(options)


@router.get("/groups/{group_id}")
@allow(Role.MANAGE)
def get_group(archive: ArchiveDep, group_id: str) -> schemas.Group:
    """The id of a group that has joined another leads to that one."""
    return archive.get_group(group_id)


@router.post("/groups/{group_id}/enroll", status_code=201, responses=documented(409, 413))
@allow(Role.MANAGE)
async def enroll_group(runtime: RuntimeDep, archive: ArchiveDep, group_id: str, body: schemas.GroupName) -> EnrollReply:
    """Its best and most varied faces become samples of the person, and all its sightings get the name."""
    chosen = await runtime.compute(lambda: archive.examine_group(group_id, body))
    return await runtime.write(lambda: archive.store_group(chosen))


@router.post("/groups/{group_id}/merge", responses=documented(409))
@allow(Role.MANAGE)
async def merge_groups(
    runtime: RuntimeDep, archive: ArchiveDep, group_id: str, body: schemas.GroupMerge
) -> schemas.Group:
    """Say that two groups are one person. The older id stays, and the other leads to it."""
    return await runtime.write(lambda: archive.merge_groups(group_id, body))
