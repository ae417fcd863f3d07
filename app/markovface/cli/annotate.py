"""A copy of a photo with its boxes, landmarks and names drawn in."""

import itertools
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw

from markovface.api.schemas.faces import RecognizeReply
from markovface.cli.fonts import drawable
from markovface.core.domain import Upload
from markovface.core.names import displayed
from markovface.vision.imaging.decode import decode

_KNOWN, _UNKNOWN = "#22c55e", "#f59e0b"


def write_annotated(photo: Upload, reply: RecognizeReply, folder: Path) -> None:
    """No file is ever overwritten."""
    image = Image.fromarray(decode(photo.data, photo.filename).pixels).convert("RGB")
    draw, pen = ImageDraw.Draw(image), max(1, round(max(image.size) / 500))
    for face in reply.faces:
        box, colour = face.box, _KNOWN if face.match else _UNKNOWN
        draw.rectangle((box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=pen)
        for point in face.landmarks or ():
            draw.circle(point, pen / 2, colour)
        name, font = drawable(displayed(face.match.name) if face.match else "unknown", 12 * pen)
        label = f"{name}  {round(face.pose.yaw)}°"
        corner = (max(0, min(box.x, image.width - draw.textlength(label, font))), max(0, box.y - 15 * pen))
        draw.text(corner, label, colour, font, stroke_width=pen, stroke_fill="black")

    folder.mkdir(parents=True, exist_ok=True)
    stem = Path(photo.filename).stem
    names = itertools.chain([f"{stem}.jpg"], (f"{stem}-{number}.jpg" for number in itertools.count(2)))
    for name in names:
        with suppress(FileExistsError), (folder / name).open("xb") as file:
            image.save(file, "JPEG", quality=92)
            break
