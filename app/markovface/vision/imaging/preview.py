"""A picture as any browser can show it."""

import io

from PIL import Image

from markovface.vision.imaging.picture import Picture


def preview(picture: Picture, size: int) -> bytes:
    """An upright JPEG without metadata, whose longer side has at most `size` pixels."""
    zoom = min(size / max(picture.width, picture.height), 1)
    sides = max(round(zoom * picture.width), 1), max(round(zoom * picture.height), 1)
    Image.fromarray(picture.region(0, 0, picture.width, picture.height, sides)).save(
        file := io.BytesIO(), "JPEG", quality=88
    )
    return file.getvalue()
