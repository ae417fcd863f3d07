"""Failures that the product reports to its user, each with a stable code."""

from collections.abc import Mapping, Sequence
from typing import Any


class MarkovFaceError(Exception):
    """`detail` names the cause and, where there is one, the file."""

    def __init__(self, code: str, detail: str, filename: str | None = None) -> None:
        self.code = code
        self.filename = filename
        self.cause = detail  # without the name of the file
        self.detail = f"{filename}: {detail}" if filename else detail
        super().__init__(self.detail)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can be raised across a pool of processes."""
        return type(self), (self.code, self.cause, self.filename)


class InputError(MarkovFaceError):
    """The request cannot be used as it is."""


class TooLargeError(InputError):
    """The request is past a stated limit."""


class StalledError(InputError):
    """The request stopped coming."""


class RefusedError(InputError):
    """An enrollment with one or more unusable files."""

    def __init__(self, reasons: Sequence[InputError]) -> None:
        super().__init__("enrollment_refused", "Nothing was enrolled. " + " ".join(r.detail for r in reasons))
        self.reasons = reasons

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reasons,)


class NotFoundError(MarkovFaceError):
    """No such collection, person, sample, sighting, group or key."""


class ConflictError(MarkovFaceError):
    """The request contradicts what is stored."""


class UnknownKeyError(MarkovFaceError):
    """The server wants a valid key."""


class ForbiddenError(MarkovFaceError):
    """The caller may not do this."""


class UnavailableError(MarkovFaceError):
    """The service cannot answer now."""


class SetupError(MarkovFaceError):
    """The settings, the models or the database do not allow a start."""


class OutdatedError(Exception):
    """What some work relied on has been erased or rebuilt since. It never reaches the user: the work begins again."""


def quoted(text: str) -> str:
    """A caller's own word in a message: short, and without anything that is not printable."""
    return "`" + "".join(character if character.isprintable() else "?" for character in text[:80]) + "`"


def invalid_request(problems: Sequence[Mapping[str, Any]]) -> InputError:
    """From the errors of a validation by pydantic."""

    def cause(problem: Mapping[str, Any]) -> str:
        if problem["type"] == "extra_forbidden":
            return f"Unknown key: {quoted(str(problem['loc'][-1]))}."
        return f"{'.'.join(map(str, problem['loc'][:2]))}: {problem['msg']}."

    return InputError("invalid_request", " ".join(map(cause, problems[:5])))
