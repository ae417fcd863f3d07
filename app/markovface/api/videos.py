"""POST /videos/index."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, File, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from markovface.api.problems import Problem, documented
from markovface.api.runtime import Runtime, RuntimeDep
from markovface.api.video_schemas import Event, Track, VideoIndex
from markovface.core.domain import DEFAULT_FPS
from markovface.core.errors import MarkovFaceError
from markovface.core.limits import MAX_VIDEO_FPS
from markovface.services.indexing import Step

NDJSON = "application/x-ndjson"
_PROGRESS_SECONDS = 0.25

router = APIRouter(tags=["recognition"])


async def _slot(runtime: RuntimeDep) -> AsyncIterator[None]:
    with runtime.video_slot():
        yield


@router.post(
    "/videos/index",
    response_model=VideoIndex,
    dependencies=[Depends(_slot)],
    responses={200: {"content": {NDJSON: {}}}, **documented(413, 422)},
)
async def index_video(
    request: Request,
    runtime: RuntimeDep,
    video: Annotated[UploadFile, File(description="MP4, MOV, MKV, WebM or GIF.")],
    fps: Annotated[float, Query(ge=0.01, le=MAX_VIDEO_FPS, description="Frames looked at a second.")] = DEFAULT_FPS,
) -> Response:
    """Who is on screen, when, and facing where. With `Accept: application/x-ndjson` the reply is a stream."""
    steps = _steps(runtime, video.file, video.filename or "upload", fps)
    last = await anext(steps)  # so that a file that does not open gets an error status, in a stream too
    if NDJSON in request.headers.get("accept", ""):
        return StreamingResponse(_lines(last, steps), media_type=NDJSON, headers={"X-Accel-Buffering": "no"})
    tracks = [*map(Track.of, last.tracks)]
    async for last in steps:
        tracks += map(Track.of, last.tracks)
        if await request.is_disconnected():
            return Response(status_code=499)
    return Response(VideoIndex.of(last.time, tracks).model_dump_json(), media_type="application/json")


async def _steps(runtime: Runtime, file: BinaryIO, filename: str, fps: float) -> AsyncIterator[Step]:
    """Each step queues behind the photos that came in the meantime."""
    steps = runtime.services.indexing.index(file, filename, fps)
    while step := await runtime.in_turn(lambda: next(steps, None)):
        yield step


async def _lines(step: Step | None, steps: AsyncIterator[Step]) -> AsyncIterator[str]:
    reported, reached = -_PROGRESS_SECONDS, 0.0
    try:
        while step:
            for track in step.tracks:
                yield _line(Event(type="track", track=Track.of(track)))
            if time.monotonic() > reported + _PROGRESS_SECONDS:
                reported = time.monotonic()
                yield _line(Event(type="progress", time=round(step.time, 3), duration=step.duration))
            reached, step = step.time, await anext(steps, None)
        yield _line(Event(type="done", duration=round(reached, 3)))
    except MarkovFaceError as error:
        yield _line(Event(type="error", error=Problem.of(error)))


def _line(event: Event) -> str:
    return event.model_dump_json(exclude_unset=True) + "\n"
