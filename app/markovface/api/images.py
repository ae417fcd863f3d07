"""A reply that is a picture of somebody."""

from typing import Any

from fastapi import Response

JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}  # a route's `responses`


def jpeg_reply(image: bytes) -> Response:
    """No cache may keep it, so that an erasure is complete."""
    return Response(image, media_type="image/jpeg", headers={"Cache-Control": "no-store"})
