"""What a route needs: the services, and threads to run them on, away from the event loop."""

import asyncio
import contextvars
import gc
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from markovface.core.errors import MarkovFaceError, UnavailableError
from markovface.core.limits import MAX_VIDEOS_AT_ONCE, MAX_WAITING_REQUESTS
from markovface.core.settings import Settings
from markovface.services.wiring import Services, open_services

T = TypeVar("T")
_CATCH_UP_SECONDS = 5


class Runtime:
    def __init__(self, services: Services, pool: ThreadPoolExecutor) -> None:
        self.services, self._pool = services, pool
        self._waiting = self._videos = 0  # only touched on the event loop

    async def compute(self, work: Callable[[], T]) -> T:
        if self._waiting >= MAX_WAITING_REQUESTS:
            raise UnavailableError("overloaded", "Too many photos are waiting. Try again shortly.")
        self._waiting += 1
        try:
            return await self.in_turn(work)
        finally:
            self._waiting -= 1

    async def in_turn(self, work: Callable[[], T]) -> T:
        """For work that has already been admitted."""
        return await asyncio.wrap_future(self._pool.submit(contextvars.copy_context().run, work))

    @contextmanager
    def video_slot(self) -> Iterator[None]:
        if self._videos >= MAX_VIDEOS_AT_ONCE:
            raise UnavailableError("overloaded", "Too many videos are being indexed. Try again later.")
        self._videos += 1
        try:
            yield
        finally:
            self._videos -= 1


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with open_services(settings) as services, ThreadPoolExecutor(settings.threads, "compute") as pool:
        everyone, stop = threading.Barrier(settings.threads), threading.Event()

        def warm_up(_: int) -> None:
            everyone.wait()  # so that each thread takes one of these
            services.warm_up()

        def keep_up() -> None:
            """So that even an idle worker forgets a person whom another has erased."""
            while not stop.wait(_CATCH_UP_SECONDS):
                with suppress(MarkovFaceError):
                    services.registry.snapshot()

        list(pool.map(warm_up, range(settings.threads)))
        gc.collect()
        gc.freeze()  # or a request now and then waits for a sweep over the whole gallery
        for watch in (keep_up, _follow_supervisor):
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield Runtime(services, pool)
        finally:
            stop.set()
            gc.unfreeze()


def _follow_supervisor() -> None:
    """If the process that started this worker is killed, the worker must not go on holding its port."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(1)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
