"""Training faces from the rows that tell of their pose, but have no landmarks."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.pipeline.finder import FaceFinder, central
from markovface.research.datasets import Row, indices_by
from markovface.research.training import augment
from markovface.research.training.examples import Example, cut_example, cut_with_extent
from markovface.research.training.linear import ridge
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.base import FACE_HEIGHT
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_FRONTAL_YAW = 30  # degrees up to which GP-ASM places a face better than its box does
_ALIGNED_YAW = 45  # degrees up to which its shapes are good enough to learn yaw from
_YAW_MODES = 6  # shape modes from which yaw is regressed
_MATTE_UNIT = 18  # pixels per face unit in the image that GrabCut segments
_MATTE_SIZE = 144  # pixels along its side


def posed_examples(rows: Sequence[Row], general: GeneralModel, check: FaceCheck) -> list[Example]:
    """Where GP-ASM does not fit, the points are the mean face's, placed in the box as in the person's other photos."""
    rows = [row for row in rows if row.yaw is not None and row.box]
    boxes = [box_place(row.box) for row in rows if row.box]

    def fitted(index: int) -> Array | None:
        if abs(rows[index].yaw or 0) > _ALIGNED_YAW:
            return None
        picture = rows[index].load()
        fit = general.locate(picture, general.locate(picture, boxes[index]).frame.to_image)
        return general.refine(fit).points if check.log_odds(fit) > 0 else None

    fits, points = each(fitted, range(len(rows))), {}
    for indices in indices_by(row.person for row in rows).values():
        frontal = [i for i in indices if fits[i] is not None and abs(rows[i].yaw or 0) <= _FRONTAL_YAW]
        errors = [Similarity.between(general.mean, np.asarray(fits[i])).then(boxes[i].inverse) for i in frontal]
        size, drop = np.median([(e.scale, e.shift.imag) for e in errors or [Similarity()]], axis=0)
        for i in indices:
            points[i] = fits[i] if fits[i] is not None else Similarity(size, drop * 1j).then(boxes[i])(general.mean)

    def example(index: int) -> Example:
        row, shape = rows[index], np.asarray(points[index])
        matte = _head_matte(row.load(), Similarity.between(general.mean, shape))
        return replace(cut_example(row, shape, general.mean), matte=matte, fitted=fits[index] is not None)

    return each(example, range(len(rows)))


def everyday_examples(rows: Sequence[Row], finder: FaceFinder) -> list[Example]:
    """The central face of the rows that have a yaw and no box, or are profiles by their group.

    GP-ASM often claims to fit a profile, so those are placed by the cascade.
    """
    mean = finder.general.mean

    def example(row: Row) -> Example | None:
        picture = row.load()
        if not (faces := finder.find(picture)):
            return None
        face = central(faces, picture)
        if face.alignment and not row.is_profile:
            return cut_with_extent(row, picture, face.marks.points, mean, fitted=True)
        place = finder.cascade.refine_boxes(picture, [face.place], -np.inf)[0].place
        return cut_with_extent(row, picture, place(mean), mean, fitted=False)

    wanted = [row for row in rows if (row.is_profile if row.yaw is None else not row.box)]
    return [face for face in each(example, wanted) if face]


def with_derived_yaw(faces: Sequence[Example], posed: Sequence[Example], general: GeneralModel) -> list[Example]:
    """`faces`, each with a yaw predicted from its shape by a regression on `posed`. They add many more people."""
    model = general.asm.shape

    def turn(shape: Array) -> Array:
        """The part of the shape that a mirror reverses."""
        return (model.parameters(shape) - model.parameters(landmarks.mirrored(shape)))[:_YAW_MODES]

    turns, yaws = map(np.array, zip(*((turn(p.points), p.row.yaw) for p in posed if p.fitted), strict=True))
    weights = ridge(np.r_[turns, -turns], np.r_[yaws, -yaws], 0.05)[0]
    return [replace(face, row=replace(face.row, yaw=float(turn(face.points) @ weights))) for face in faces]


def box_place(box: Box) -> Similarity:
    """Where the mean face would lie in a box from forehead to chin."""
    return Similarity(box.height / FACE_HEIGHT, box.centre)


def _head_matte(picture: Picture, place: Similarity) -> Array:
    """Head and shoulders against a plain background, by GrabCut, in the frame of `augment.cut_out`."""
    to_view = Similarity(_MATTE_UNIT, _MATTE_SIZE / 2 * (1 + 1j))
    y, x = (np.mgrid[:_MATTE_SIZE, :_MATTE_SIZE] - _MATTE_SIZE / 2) / _MATTE_UNIT
    labels = np.full(x.shape, cv2.GC_PR_BGD, np.uint8)
    labels[(np.hypot(x, y) < 1.5) | ((y > 2.2) & (np.abs(x) < 2))] = cv2.GC_PR_FGD
    labels[np.hypot(x / 0.4, y / 0.8) < 1] = cv2.GC_FGD
    view = picture.colour_view(place.inverse.then(to_view), _MATTE_SIZE, _MATTE_SIZE)
    rim = picture.width // 10
    sides = np.atleast_3d(picture.pixels)[: picture.height // 2, np.r_[:rim, -rim:0]]
    offsets = view - np.median(sides, axis=(0, 1))
    unlike = (np.ptp(offsets, axis=2) > 14) | (np.abs(offsets).max(axis=2) > 70)  # in hue, or far in brightness
    labels[unlike & (np.hypot(x, y) < 2)] = cv2.GC_FGD
    labels[~unlike & (np.hypot(x, y) > 2.5) & (y < 1.5)] = cv2.GC_BGD
    cv2.setRNGSeed(0)  # of this thread's generator
    cv2.grabCut(view, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    to_example = to_view.inverse.then(Similarity(augment.UNIT, augment.SIZE / 2 * (1 + 1j)))
    return Picture(255 * (labels & 1)).view(to_example, augment.SIZE, augment.SIZE)
