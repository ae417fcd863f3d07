"""The faces of an uploaded photo."""

from dataclasses import dataclass

from app.asm.general import Alignment
from app.domain import Select, Upload
from app.errors import InputError
from app.geometry.box import Box
from app.imaging.decode import decode
from app.imaging.picture import Picture
from app.labels.pairing import LabelFile, blaming
from app.pipeline.finder import Face, FaceFinder, central, face_of
from app.pipeline.labelled import labelled_alignment

_LEAST_BOX = 8  # pixels


@dataclass(frozen=True)
class Photo:
    """An image, and what the caller already knows about the face in it."""

    upload: Upload
    labels: LabelFile | None = None
    box: Box | None = None


def faces_in(photo: Photo, finder: FaceFinder) -> tuple[Picture, list[Face]]:
    picture = decode(photo.upload.data, photo.upload.filename)
    if photo.labels:
        with blaming(photo.labels.filename):
            labels = photo.labels.labels.in_pixels(picture.width, picture.height)
            return picture, [face_of(labelled_alignment(finder, picture, labels))]
    if photo.box:
        inside = photo.box.intersection(picture.bounds)
        if min(inside.width, inside.height) < _LEAST_BOX or inside.area < photo.box.area / 4:
            size = f"{picture.width}x{picture.height}"
            detail = f"The box must lie in the {size} photo, and be at least {_LEAST_BOX} pixels a side."
            raise InputError("bad_box", detail, photo.upload.filename)
        return picture, [finder.in_box(picture, photo.box)]
    return picture, finder.find(picture)


def one_face(photo: Photo, finder: FaceFinder, select: Select) -> tuple[Box, Alignment]:
    """The single aligned face that enrollment and verification need."""
    picture, faces = faces_in(photo, finder)
    filename = photo.upload.filename
    if not faces:
        raise InputError("no_face", "No face was found.", filename)
    if len(faces) > 1 and select is Select.ONLY:
        detail = f"{len(faces)} faces were found. Choose one with select=largest or select=central, or crop the photo."
        raise InputError("several_faces", detail, filename)
    face = central(faces, picture) if select is Select.CENTRAL else faces[0]
    if face.alignment is None:
        raise InputError("face_not_aligned", "The face is turned too far, or too unclear, to align.", filename)
    return face.box, face.alignment
