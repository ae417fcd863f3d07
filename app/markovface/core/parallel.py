"""Work on all cores."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar, cast

import numpy as np
from threadpoolctl import threadpool_limits

from markovface.core.domain import Progress, quietly
from markovface.core.resources import available_cores

T = TypeVar("T")
R = TypeVar("R")


def in_order(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map` on so many threads. It runs only a few items ahead of its caller, so they need not all fit in memory."""
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def each(
    function: Callable[[T], R], items: Sequence[T], progress: Progress = quietly, description: str = ""
) -> list[R]:
    """Map a function over items on one thread a core, in order. BLAS is limited to one thread meanwhile."""
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(available_cores()) as pool,
        closing(cast("Generator[R]", pool.map(function, items))) as results,  # so that Ctrl-C cancels the rest
    ):
        return [next(results) for _ in progress(items, description)]


def each_seeded(
    function: Callable[[T, np.random.Generator], R], items: Sequence[T], rng: np.random.Generator
) -> list[R]:
    """`each` with a random generator for every item, so that the result does not depend on the threads' timing."""
    return each(lambda pair: function(*pair), list(zip(items, rng.spawn(len(items)), strict=True)))
