"""The reply to an erasure."""

from typing import Any

from fastapi import Response

UNFINISHED: dict[int | str, dict[str, Any]] = {
    202: {"description": "Erased, and never served again. Its last bytes leave the disk in the background."}
}


def erased(*, complete: bool) -> Response:
    return Response(status_code=204 if complete else 202)
