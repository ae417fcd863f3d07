"""POST /videos/index."""

import asyncio
import threading
from collections.abc import AsyncIterator, Generator
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, File, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from markovface.api.access import StrictRoute, allow
from markovface.api.callers import Role
from markovface.api.operations import Turn
from markovface.api.problems import documented
from markovface.api.runtime import OperationsDep, Runtime, RuntimeDep
from markovface.api.schemas.problems import Problem
from markovface.api.schemas.videos import NDJSON, Event, VideoIndex, VideoOptions
from markovface.core.errors import MarkovFaceError
from markovface.core.limits import MAX_VIDEO_BYTES

router = APIRouter(tags=["recognition"], route_class=StrictRoute)


async def _slot(runtime: RuntimeDep) -> AsyncIterator[ExitStack]:
    """It lasts until the reply has been sent, or its client has gone."""
    with runtime.video_slot(), ExitStack() as ending:
        yield ending


@router.post(
    "/videos/index",
    response_model=VideoIndex,
    responses={200: {"content": {NDJSON: {}}}, **documented(404, 413, 422)},
)
@allow(Role.RECOGNIZE, MAX_VIDEO_BYTES, keeps=True)
async def index_video(
    request: Request,
    runtime: RuntimeDep,
    operations: OperationsDep,
    ending: Annotated[ExitStack, Depends(_slot)],
    video: Annotated[UploadFile, File(description="MP4, MOV, MKV, WebM, AVI, MPEG, WMV, FLV or GIF.")],
    options: Annotated[VideoOptions, Query()],
) -> Response:
    """Who is on screen, when, and facing where. With `Accept: application/x-ndjson` the reply is a stream."""
    events = _in_turns(runtime, operations.index_steps(video.file, video.filename or "upload", options), ending)
    first = await anext(events)  # so that a file that does not open gets an error status, in a stream too
    if NDJSON in request.headers.get("accept", ""):
        return StreamingResponse(_lines(first, events), media_type=NDJSON, headers={"X-Accel-Buffering": "no"})
    kept = [first]
    async for event in events:
        kept += [] if event.type == "progress" else [event]
        if await request.is_disconnected():
            return Response(status_code=499)
    return Response(VideoIndex.of(kept).model_dump_json(), media_type="application/json")


async def _in_turns(runtime: Runtime, steps: Generator[Turn], ending: ExitStack) -> AsyncIterator[Event]:
    """Each step queues behind the photos, or the writes, that came in the meantime."""
    running = threading.Lock()

    def step() -> Turn | None:
        with running:
            return next(steps, None)

    def close() -> None:
        with running:
            steps.close()

    ending.callback(asyncio.get_running_loop().run_in_executor, None, close)
    turn: Turn | None = Turn([])
    while turn := await (runtime.write if turn and turn.writes_next else runtime.in_turn)(step):
        for event in turn.events:
            yield event


async def _lines(first: Event, others: AsyncIterator[Event]) -> AsyncIterator[str]:
    yield _line(first)
    try:
        async for event in others:
            yield _line(event)
    except MarkovFaceError as error:
        yield _line(Event(type="error", error=Problem.of(error)))


def _line(event: Event) -> str:
    return event.model_dump_json(exclude_unset=True) + "\n"
