"""What a route needs: the services, and threads to run them on, away from the event loop."""

import asyncio
import contextvars
import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from markovface.api.operations import Operations
from markovface.core.errors import MarkovFaceError, UnavailableError
from markovface.core.limits import MAX_VIDEOS_AT_ONCE, MAX_WAITING_REQUESTS
from markovface.core.resources import follow_parent
from markovface.core.settings import Settings
from markovface.services.wiring import Services, open_services

T = TypeVar("T")
_CATCH_UP_SECONDS = 5
_WRITERS = 2  # the database takes one at a time, so more would only wait, or retrain the same person in vain


class _Queue:
    """Admits a limited number of jobs at a time. It is only touched on the event loop."""

    def __init__(self, what: str) -> None:
        self._what, self._admitted = what, 0

    @contextmanager
    def place(self, limit: int) -> Iterator[None]:
        if self._admitted >= limit:
            raise UnavailableError("overloaded", f"Too many {self._what} are waiting. Try again shortly.")
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1


class Runtime:
    """One worker's services, with two pools of threads: one computes, and the other writes to the database.

    A writer can wait a long time for its turn, and must not keep a photo from being recognised meanwhile.
    """

    def __init__(self, services: Services, computers: ThreadPoolExecutor, writers: ThreadPoolExecutor) -> None:
        self.services, self.operations = services, Operations(services)
        self._computers, self._writers = computers, writers
        self._photos, self._writes, self._videos = map(_Queue, ("photos", "changes", "videos"))

    async def compute(self, work: Callable[[], T]) -> T:
        with self._photos.place(MAX_WAITING_REQUESTS):
            return await self.in_turn(work)

    async def in_turn(self, work: Callable[[], T]) -> T:
        """Computes work that has already been admitted."""
        return await _run(self._computers, work)

    async def write(self, work: Callable[[], T]) -> T:
        with self._writes.place(MAX_WAITING_REQUESTS):
            return await _run(self._writers, work)

    def video_slot(self) -> AbstractContextManager[None]:
        return self._videos.place(MAX_VIDEOS_AT_ONCE)


async def _run(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, work))


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with (
        open_services(settings) as services,
        ThreadPoolExecutor(settings.threads, "compute") as pool,
        ThreadPoolExecutor(_WRITERS, "write") as writers,
    ):
        everyone, stop = threading.Barrier(settings.threads), threading.Event()

        def warm_up(_: int) -> None:
            everyone.wait()  # so that each thread takes one of these
            services.warm_up()

        def keep_up() -> None:
            """So that even an idle worker forgets a person whom another has erased."""
            while not stop.wait(_CATCH_UP_SECONDS):
                with suppress(MarkovFaceError):
                    services.gallery.snapshot()

        list(pool.map(warm_up, range(settings.threads)))
        gc.collect()
        gc.freeze()  # or a request now and then waits for a sweep over the whole gallery
        threading.Thread(target=keep_up, daemon=True).start()
        follow_parent()
        try:
            yield Runtime(services, pool, writers)
        finally:
            stop.set()
            gc.unfreeze()


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
