"""Seeded work on all cores."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar, cast

import numpy as np
from threadpoolctl import threadpool_limits

from markovface.core.domain import Progress, quietly
from markovface.core.resources import available_cores

T = TypeVar("T")
R = TypeVar("R")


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
