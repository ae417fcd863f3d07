"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Reordering sums lets LLVM vectorise. Infinities stay meaningful, because the HMMs use log(0).
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: F) -> F:
    """Compile on first use, cache the machine code on disk, and run without the GIL."""
    return cast("F", numba.njit(nogil=True, cache=True, fastmath=_FAST_MATH, error_model="numpy")(function))
