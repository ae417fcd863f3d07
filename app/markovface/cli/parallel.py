"""A command's work on all cores."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from queue import SimpleQueue
from signal import SIG_IGN, SIGINT, signal
from typing import Self, TypeVar

from markovface.core.errors import UnavailableError
from markovface.core.resources import follow_parent
from markovface.library.client import MarkovFace

R = TypeVar("R")
_PHOTOS_A_HELPER = 150  # fewer are done before a process has loaded its models
_MOST_HELPERS = 7  # each holds the models and the gallery. Further cores get threads
_REQUESTS_AT_ONCE = 4  # to a server: as many as it has workers at most, by default


class Lanes:
    """Runs jobs on the library side by side. On leaving, those that have begun are finished and the rest dropped.

    About half of a photo's work holds Python's global lock. So for many photos on the local database, helper
    processes take jobs as soon as they are ready.
    """

    def __init__(self, faces: MarkovFace, photos: int) -> None:
        lanes = faces.threads or _REQUESTS_AT_ONCE
        helpers = min(lanes - 1, photos // _PHOTOS_A_HELPER, _MOST_HELPERS) if faces.threads else 0
        self._faces, self._resources = faces, ExitStack()
        self._idle: SimpleQueue[ProcessPoolExecutor | None] = SimpleQueue()  # None is a thread of this process
        for _ in range(lanes - helpers):
            self._idle.put(None)
        for _ in range(helpers):
            helper = self._resources.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            helper.submit(_start).add_done_callback(partial(self._join, helper))
        self._threads = ThreadPoolExecutor(lanes)
        self._resources.callback(self._threads.shutdown, cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def submit(self, job: Callable[[MarkovFace], R]) -> Future[R]:
        """The job and its result must be picklable."""
        return self._threads.submit(self._run, job)

    def _run(self, job: Callable[[MarkovFace], R]) -> R:
        helper = self._idle.get()
        try:
            return helper.submit(_help, job, self._faces.collection).result() if helper else job(self._faces)
        except BrokenExecutor:
            detail = "A helper process died. If memory is short, lower MARKOVFACE_THREADS."
            raise UnavailableError("helper_died", detail) from None
        finally:
            self._idle.put(helper)

    def _join(self, helper: ProcessPoolExecutor, started: Future[None]) -> None:
        if not started.exception():
            self._idle.put(helper)


@cache
def _own_library() -> MarkovFace:
    return MarkovFace(threads=1)


def _start() -> None:
    signal(SIGINT, SIG_IGN)  # the command decides when to stop
    follow_parent()
    _own_library().info()


def _help(job: Callable[[MarkovFace], R], collection: str | None) -> R:
    return job(_own_library() if collection is None else _own_library().within(collection))
