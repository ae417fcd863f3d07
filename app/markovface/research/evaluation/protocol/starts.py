"""Where every search begins: the mean shape in the box of the AdaBoost detector."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.research.evaluation.protocol.persons import Photo, Photos
from markovface.vision.detection import haar
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_SMALLEST_FACE = 0.1  # of the photo's shorter side
_MAX_SHIFT = 0.3  # of a box's side, from its centre to that of the labels
_MAX_SIZE_RATIO = 1.6  # between a box's side and the labels' longer one, either way


@dataclass(frozen=True, eq=False)
class Starter:
    """Puts the mean face into the detector's box, where it lay on average in some labelled photos."""

    mean: Array  # (76, 2)
    in_box: Similarity  # from face units to a box with side one around the origin

    @classmethod
    def learn(cls, photos: Photos, mean: Array) -> "Starter":
        def in_box(photo: Photo) -> Similarity | None:
            box = _detected(photo.row.load(), photo.labels)
            return box and Similarity.between(mean, photo.labels).then(box.inverse)

        # If the detector finds none of them, any scale will do for a start, and the mean shape's own is taken.
        places = [place for place in each(in_box, photos) if place] or [Similarity(1 / Box.around(mean).width)]
        scale, shift = np.mean([place.scale for place in places]), np.mean([place.shift for place in places])
        return cls(mean, Similarity(float(scale), complex(shift)))

    def place(self, picture: Picture, labels: Array) -> tuple[Similarity, bool]:
        """The mean face's place, and whether the detector found the face.

        The paper gives a missed face its box by hand. Here it is upright, with the labels' centre and size.
        """
        if box := _detected(picture, labels):
            return self.in_box.then(box), True
        labelled = Similarity.between(self.mean, labels)
        return Similarity(labelled.scale, labelled.shift), False


def _detected(picture: Picture, labels: Array) -> Similarity | None:
    """The best supported box on the labelled face, as the paper chooses among several by hand."""
    face = Box.around(labels)
    for found in haar.frontal(picture, _SMALLEST_FACE):
        fits = 1 / _MAX_SIZE_RATIO < found.size / max(face.width, face.height) < _MAX_SIZE_RATIO
        if fits and abs(found.centre - face.centre) < _MAX_SHIFT * found.size:
            return Similarity(found.size, found.centre)
    return None
