"""The faces of an uploaded photo."""

from dataclasses import dataclass

from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError
from markovface.core.timing import stage
from markovface.pipeline.finder import FaceFinder, central
from markovface.pipeline.fitting import Face, aligned_face
from markovface.pipeline.labelled import labelled_alignment
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.picture import Picture
from markovface.vision.labels.pairing import LabelFile, blaming

_LEAST_BOX = 8  # pixels


@dataclass(frozen=True)
class Photo:
    """An image, and what the caller already knows about the face in it."""

    upload: Upload
    labels: LabelFile | None = None
    box: Box | None = None


def faces_in(photo: Photo, finder: FaceFinder) -> tuple[Picture, list[Face]]:
    with stage("decode"):
        picture = decode(photo.upload.data, photo.upload.filename)
    if photo.labels:
        with blaming(photo.labels.filename):
            labels = photo.labels.labels.in_pixels(picture.width, picture.height)
            return picture, [aligned_face(labelled_alignment(finder, picture, labels))]
    if photo.box:
        inside = photo.box.intersection(picture.bounds)
        if min(inside.width, inside.height) < _LEAST_BOX or inside.area < photo.box.area / 4:
            size = f"{picture.width}x{picture.height}"
            detail = f"The box must lie in the {size} photo, and be at least {_LEAST_BOX} pixels a side."
            raise InputError("bad_box", detail, photo.upload.filename)
        return picture, [finder.in_box(picture, photo.box)]
    return picture, finder.find(picture)


def one_face(photo: Photo, finder: FaceFinder, select: Select, *, partial: bool = False) -> Face:
    """The single face that enrollment and verification need. It is aligned, unless `partial` marks will do."""
    picture, faces = faces_in(photo, finder)
    filename = photo.upload.filename
    if not faces:
        raise InputError("no_face", "No face was found.", filename)
    if len(faces) > 1 and select is Select.ONLY:
        detail = f"{len(faces)} faces were found. Choose one with select=largest or select=central, or crop the photo."
        raise InputError("several_faces", detail, filename)
    face = central(faces, picture) if select is Select.CENTRAL else faces[0]
    if face.marks.partial and not partial:
        raise InputError("face_not_aligned", "The face is turned too far, or too unclear, to align.", filename)
    return face
