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

from markovface.api.administration import Administration
from markovface.api.archive import Archive
from markovface.api.bodies import Bodies
from markovface.api.callers import Role
from markovface.api.operations import Operations
from markovface.core.errors import UnavailableError
from markovface.core.limits import MAX_VIDEOS_AT_ONCE, MAX_WAITING_REQUESTS
from markovface.core.memory import Budget
from markovface.core.resources import follow_parent
from markovface.core.settings import Settings
from markovface.services.repeater import Repeater
from markovface.services.wiring import Scope, Services, open_prepared, open_services

T = TypeVar("T")
_WRITERS = 2  # the database takes one at a time, so more would only wait, or retrain the same person in vain


class _Queue:
    """Admits a limited number of jobs at a time. It is only changed on the event loop."""

    def __init__(self, what: str) -> None:
        self._what, self.admitted = what, 0

    @contextmanager
    def place(self, limit: int) -> Iterator[None]:
        if self.admitted >= limit:
            raise UnavailableError("overloaded", f"Too many {self._what} are waiting. Try again shortly.")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1


class Runtime:
    """One worker's services, with two pools of threads: one computes, and the other writes to the database.

    A writer can wait a long time for its turn, and must not keep a photo from being recognised meanwhile.
    """

    def __init__(self, services: Services, computers: ThreadPoolExecutor, writers: ThreadPoolExecutor) -> None:
        self.services, self.administration = services, Administration(services)
        self._computers, self._writers, self.budget = computers, writers, Budget()
        self.bodies = Bodies()
        self._photos, self._writes, self._videos = map(_Queue, ("photos", "changes", "videos"))
        services.archivist.is_busy = lambda: self._photos.admitted > 0

    async def compute(self, work: Callable[[], T]) -> T:
        with self._photos.place(MAX_WAITING_REQUESTS):
            return await self.in_turn(work)

    async def in_turn(self, work: Callable[[], T]) -> T:
        """Computes work that has already been admitted."""
        return await _run(self._computers, self.budget.job()(work))

    async def write(self, work: Callable[[], T]) -> T:
        with self._writes.place(MAX_WAITING_REQUESTS):
            return await _run(self._writers, work)

    def video_slot(self) -> AbstractContextManager[None]:
        return self._videos.place(MAX_VIDEOS_AT_ONCE)


async def _run(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, work))


@contextmanager
def open_runtime(settings: Settings, *, is_prepared: bool) -> Iterator[Runtime]:
    with (
        (open_prepared if is_prepared else open_services)(settings) as services,
        ThreadPoolExecutor(settings.threads, "compute") as pool,
        ThreadPoolExecutor(_WRITERS, "write") as writers,
    ):
        everyone = threading.Barrier(settings.threads)

        def warm_up(_: int) -> None:
            everyone.wait()  # so that each thread takes one of these
            with suppress(UnavailableError):  # it answers 503 until the database is back
                services.warm_up()

        list(pool.map(warm_up, range(settings.threads)))
        gc.collect()
        gc.freeze()  # or a request now and then waits for a sweep over the whole gallery
        services.keep_up()
        follow_parent()
        runtime = Runtime(services, pool, writers)
        (resting := Repeater(runtime.budget.rest, 1)).start()
        try:
            yield runtime
        finally:
            resting.stop(0)
            gc.unfreeze()


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


async def _operations(request: Request) -> Operations:
    state = request.state
    return Operations(state.runtime.services, state.collection, may_erase=state.caller.role >= Role.MANAGE)


async def _archive(request: Request) -> Archive:
    return Archive(request.state.runtime.services, request.state.collection)


async def _scope(request: Request) -> Scope:
    services: Services = request.state.runtime.services
    return services.within(request.state.collection)


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
# The only ways to a collection's contents: those of the one that the caller asked for and may reach.
OperationsDep = Annotated[Operations, Depends(_operations)]
ArchiveDep = Annotated[Archive, Depends(_archive)]
ScopeDep = Annotated[Scope, Depends(_scope)]
