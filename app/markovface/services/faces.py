"""The faces of an uploaded photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from markovface.core.domain import Select, Upload
from markovface.core.errors import InputError
from markovface.core.timing import stage
from markovface.pipeline.engine import Study
from markovface.pipeline.finder import FaceFinder, central, subjects
from markovface.pipeline.fitting import Face, aligned_face
from markovface.pipeline.labelled import labelled_alignment
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.decode import decode
from markovface.vision.labels.pairing import LabelFile, blaming
from markovface.vision.quality import can_be_sample

F = TypeVar("F")
G = TypeVar("G")
WHOLE_PHOTO = Box(0, 0, math.inf, math.inf)  # as a `Photo.box`
_LEAST_BOX = 8  # pixels


@dataclass(frozen=True)
class Photo:
    """An image, and what the caller already knows about the face in it."""

    upload: Upload
    labels: LabelFile | None = None
    box: Box | None = None
    min_face: int | None = None  # pixels


@dataclass(frozen=True)
class Scene(Generic[F]):
    """The size of a photo, and its faces, largest first."""

    width: int
    height: int
    min_face: int | None  # the height of the smallest that was sought, unless the caller pointed one out
    faces: Sequence[F]
    tag: str = ""  # of the models that made the faces' vectors
    doubtful: Sequence[Face] = ()  # see Findings

    def with_faces(self, faces: Sequence[G], tag: str = "") -> "Scene[G]":
        return Scene(self.width, self.height, self.min_face, faces, tag)


def faces_in(photo: Photo, finder: FaceFinder, *, colour: bool = True) -> Scene[Face]:
    with stage("decode"):
        picture = decode(photo.upload.data, photo.upload.filename, colour=colour)
    min_face: int | None = None
    doubtful: Sequence[Face] = ()
    if photo.labels:
        with blaming(photo.labels.filename):
            labels = photo.labels.labels.in_pixels(picture.width, picture.height)
            faces = [aligned_face(labelled_alignment(finder, picture, labels))]
    elif photo.box:
        box = picture.bounds if photo.box is WHOLE_PHOTO else photo.box
        inside = box.intersection(picture.bounds)
        if min(inside.width, inside.height) < _LEAST_BOX or inside.area < box.area / 4:
            size = f"{picture.width}x{picture.height}"
            detail = f"The box must lie in the {size} photo, and be at least {_LEAST_BOX} pixels a side."
            raise InputError("bad_box", detail, photo.upload.filename)
        faces = [finder.in_box(picture, box)]
    else:
        min_face = round(finder.min_face_height(picture, photo.min_face))
        found = finder.look(picture, min_face=photo.min_face)
        faces, doubtful = [*found.faces], found.doubtful
    return Scene(picture.width, picture.height, min_face, faces, doubtful=doubtful)


def one_face(photo: Photo, finder: FaceFinder, select: Select, *, partial: bool = False) -> Scene[Face]:
    """With the single face that enrollment and verification need. It is aligned, unless `partial` marks will do."""
    scene, filename = faces_in(photo, finder), photo.upload.filename
    if not scene.faces:
        detail = f"No face of {scene.min_face} pixels or more was found. For a smaller one, lower min_face."
        raise InputError("no_face", detail, filename)
    face, *others = subjects(scene.faces) if select is Select.ONLY else scene.faces[:1]
    if others:
        choose = "Choose one with select=largest or select=central, or crop the photo."
        raise InputError("several_faces", f"{1 + len(others)} faces were found. {choose}", filename)
    if select is Select.CENTRAL:
        face = central(scene.faces, face.marks.frame.picture)
    if face.marks.partial and not partial:
        raise InputError("face_not_aligned", "The face is turned too far, or too unclear, to align.", filename)
    return scene.with_faces([face])


def require_sample(study: Study, filename: str) -> None:
    """Of the faces without a shape, only turned ones can stand for a person."""
    if not can_be_sample(study.contribution.features.traits):
        raise InputError("face_not_aligned", "The face is too unclear to align.", filename)
