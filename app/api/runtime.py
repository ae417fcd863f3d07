"""What a route needs: the services, and threads to run them on, away from the event loop."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from app.errors import UnavailableError
from app.limits import MAX_WAITING_REQUESTS
from app.services.wiring import Services, open_services
from app.settings import Settings

T = TypeVar("T")


class Runtime:
    def __init__(self, services: Services, pool: ThreadPoolExecutor) -> None:
        self.services, self._pool = services, pool
        self._waiting = 0  # only touched on the event loop

    async def compute(self, work: Callable[[], T]) -> T:
        if self._waiting >= MAX_WAITING_REQUESTS:
            raise UnavailableError("overloaded", "Too many photos are waiting. Try again shortly.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._waiting -= 1


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    with open_services(settings) as services, ThreadPoolExecutor(settings.threads, "compute") as pool:
        everyone = threading.Barrier(settings.threads)

        def warm_up(_: int) -> None:
            everyone.wait()  # so that each thread takes one of these
            services.warm_up()

        list(pool.map(warm_up, range(settings.threads)))
        yield Runtime(services, pool)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
