"""Faces marked by the user. Points that cannot be a face are refused, because they would spoil a D-ASM."""

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.finder import FaceFinder
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture
from markovface.vision.labels.points import LabelError

_MAX_OUTSIDE = 0.5  # share of the photo's size that a point may lie outside it: a tight crop cuts off chin or cheek
_MIN_SPREAD = 3.0  # pixels along the longer side of the points' box
_MIN_PUPIL_DISTANCE = 8.0  # pixels
_MAX_MEAN_MISFIT = 0.3  # mean distance from the mean face, in units; the worst MUCT training face has 0.18
_MAX_POINT_MISFIT = 1.0  # the same for a single point; the worst there is 0.67
# Log odds of a face. Labelled MUCT faces score above 1, hard ones in the wild down to -3, and the wrong scale or axes
# about -8. Two swapped eyes make an upside-down face that reaches 1.5, so a face that is not upright must be clear.
_UPRIGHT_LOG_ODDS = -4.0  # the minimum within 60° of upright
_ROLLED_LOG_ODDS = 2.0  # the minimum at any other roll


def labelled_alignment(finder: FaceFinder, picture: Picture, labels: Array) -> Alignment:
    """The face that a (76, 2) shape in pixels marks, with its unknown points found by constrained search."""
    given = labels[landmarks.known(labels)]
    if len(given) < 2:
        raise LabelError("At least two points that this scheme shares with MUCT's must be given.")
    size = np.array([picture.width, picture.height])
    if (np.abs(given / size - 0.5) > 0.5 + _MAX_OUTSIDE).any() or (np.abs(given.mean(axis=0) / size - 0.5) > 0.5).any():
        raise LabelError(f"The points lie outside the {picture.width}x{picture.height} photo. Check scale and axes.")
    box = Box.around(given)
    if max(box.width, box.height) < _MIN_SPREAD:
        raise LabelError("The points lie on one spot. Coordinates are pixels, not fractions of the photo.")

    mean = finder.general.mean
    place = Similarity.between(mean, labels)
    misfits = np.linalg.norm(place(mean) - labels, axis=1) / max(place.scale, 1e-9)
    if np.nanmean(misfits) > _MAX_MEAN_MISFIT or np.nanmax(misfits) > _MAX_POINT_MISFIT:
        raise LabelError(
            "The points do not have the shape of a face. Check their order, that x comes before y, "
            "and that left means the image's left."
        )
    if not _MIN_PUPIL_DISTANCE <= place.scale <= 2 * size.max():
        raise LabelError(f"The points mark a face with {place.scale:.0f} pixels between its eyes. Check their scale.")

    face = finder.general.complete(picture, labels)
    if finder.check.log_odds(face) < (_UPRIGHT_LOG_ODDS if abs(place.degrees) < 60 else _ROLLED_LOG_ODDS):
        raise LabelError(
            "The photo shows no face at these points. Check their scale and axes, that left means the image's left, "
            "and that they refer to the upright photo."
        )
    return face
