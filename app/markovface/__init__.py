"""markovface: face recognition with person-specific shape models and a Markov chain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from markovface.core.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    MarkovFaceError,
    NotFoundError,
    RefusedError,
    SetupError,
    TooLargeError,
    UnavailableError,
    UnknownKeyError,
)

if TYPE_CHECKING:
    from markovface.library.client import MarkovFace

__all__ = [
    "ConflictError",
    "ForbiddenError",
    "InputError",
    "MarkovFace",
    "MarkovFaceError",
    "NotFoundError",
    "RefusedError",
    "SetupError",
    "TooLargeError",
    "UnavailableError",
    "UnknownKeyError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The library is loaded on first use, so that importing any module of the package does not load it."""
        if name == "MarkovFace":
            return import_module("markovface.library.client").MarkovFace
        raise AttributeError(f"module 'markovface' has no attribute {name!r}")
