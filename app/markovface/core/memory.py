"""A worker's budget for large photos and videos."""

import ctypes
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from markovface.core.errors import UnavailableError

BUDGET = 930 * 10**6  # bytes. With an idle worker's, and waiting requests', that stays under 1.5 GB
_MOST_FOR_ONE = 830 * 10**6  # which leaves room for two videos of 1080p
_HUGE = 300 * 10**6  # after such a job, free memory goes back to the system at once
_IDLE_SECONDS = 2  # and otherwise after so long without one


class Budget:
    """Makes large work wait its turn. Threads may share one."""

    def __init__(self) -> None:
        self._changed, self._taken, self._lasting = threading.Condition(), 0, 0
        self._waiting = deque[object]()
        self._last_job = math.inf  # when it ended, unless memory has been given back since

    @contextmanager
    def job(self) -> Iterator[None]:
        """Within it, `need` and `held` draw on this budget. Elsewhere they do nothing."""
        token = _job.set(job := _Job(self))
        try:
            yield
        finally:
            _job.reset(token)
            self.give_back(job.taken)
            self._last_job = time.monotonic()

    def rest(self) -> None:
        """Call it now and then. A busy worker keeps its free memory, since mapping it anew costs 5 ms a frame."""
        if time.monotonic() > self._last_job + _IDLE_SECONDS:
            self._last_job = math.inf
            _trim()

    def take(self, size: int, *, lasting: bool = False) -> None:
        """In the order of asking. What lasts is not waited for: it may need the very thread that would wait."""
        with self._changed:
            self._waiting.append(place := object())
            self._changed.wait_for(
                lambda: (self._waiting[0] is place and self._taken + size <= BUDGET) or self._lasting + size > BUDGET
            )
            self._waiting.remove(place)
            self._changed.notify_all()
            if self._taken + size > BUDGET:
                raise UnavailableError("overloaded", "A large video leaves no room for this now. Try again shortly.")
            self._taken, self._lasting = self._taken + size, self._lasting + size * lasting

    def give_back(self, size: int, *, lasting: bool = False) -> None:
        if size >= _HUGE:
            _trim()
        with self._changed:
            self._taken, self._lasting = self._taken - size, self._lasting - size * lasting
            self._changed.notify_all()


@dataclass
class _Job:
    budget: Budget
    taken: int = 0


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def need(size: int) -> None:
    """For the rest of this job, or until its next need. It must have let go of what it needed before."""
    if job := _job.get():
        job.budget.give_back(job.taken)
        job.taken = 0
        job.budget.take(size := min(size, _MOST_FOR_ONE))
        job.taken = size


@contextmanager
def held(size: int) -> Iterator[None]:
    """Across several jobs, as a video's steps are."""
    if (job := _job.get()) is None:
        yield
        return
    job.budget.take(size := min(size, _MOST_FOR_ONE), lasting=True)
    try:
        yield
    finally:
        job.budget.give_back(size, lasting=True)


def _trim() -> None:
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):  # glibc's
        trim(0)
