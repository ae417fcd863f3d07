"""Failures that the product reports to its user, each with a stable code."""

from collections.abc import Sequence


class MarkovFaceError(Exception):
    """`detail` names the cause and, where there is one, the file."""

    def __init__(self, code: str, detail: str, filename: str | None = None) -> None:
        self.code = code
        self.filename = filename
        self.detail = f"{filename}: {detail}" if filename else detail
        super().__init__(self.detail)


class InputError(MarkovFaceError):
    """The request cannot be used as it is."""


class TooLargeError(InputError):
    """The request is past a stated limit."""


class RefusedError(InputError):
    """An enrollment with one or more unusable files."""

    def __init__(self, reasons: Sequence[InputError]) -> None:
        super().__init__("enrollment_refused", "Nothing was enrolled. " + " ".join(r.detail for r in reasons))
        self.reasons = reasons


class NotFoundError(MarkovFaceError):
    """No such person or sample."""


class ConflictError(MarkovFaceError):
    """The request contradicts what is stored."""


class UnavailableError(MarkovFaceError):
    """The service cannot answer now."""


class SetupError(MarkovFaceError):
    """The settings, the models or the database do not allow a start."""
