"""The colour P2DHMM with face and background states, which section 3 of Marchand-Maillet and Mérialdo summarises.

The topology is ours: of the 7x7 states, the outer ring is background and the inner 5x5 are face. So the face is
one run of blocks in each line, and its lines are one run from top to bottom.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.hmm.mixtures import moments
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose.p2dhmm import P2DHMM

BLOCKS = 32  # along the side of the crop
_UNITS = 4.0  # face units that the crop covers
TO_BLOCKS = Similarity(BLOCKS / _UNITS, (BLOCKS - 1) / 2 * (1 + 1j))  # from face units
_POSITION = np.stack(np.meshgrid(*[np.linspace(-1, 1, BLOCKS)] * 2), axis=-1)
_MIDDLE = np.s_[3 * BLOCKS // 8 : 5 * BLOCKS // 8]


def colour_blocks(picture: Picture, place: Similarity) -> Array:
    return picture.colour_view(place.inverse.then(TO_BLOCKS), BLOCKS, BLOCKS)


def observe_colour(blocks: Array) -> Array:
    """(32, 32, 5): log brightness and two log colour ratios, each against the middle of the face; and the position."""
    red, green, blue = np.log(blocks + np.float32(8)).transpose(2, 0, 1)
    colour = np.stack([green, red - green, blue - green], axis=-1)
    return np.concatenate([colour - np.median(colour[_MIDDLE, _MIDDLE], axis=(0, 1)), _POSITION], axis=-1, dtype="f4")


@dataclass(frozen=True, eq=False)
class Segmenter(Model):
    """Tells face from background around a detected face, by a P2DHMM on colour (section 3)."""

    model: P2DHMM

    def face_share(self, picture: Picture, place: Similarity) -> Array:
        """(32, 32) the probability that each block is in a face state."""
        occupancy = self.model.occupancy(moments(observe_colour(colour_blocks(picture, place))))
        return np.asarray(occupancy[:, :, 1:-1, 1:-1].sum(axis=(2, 3)))


def without_background(grey: Array, place: Similarity, face_share: Array) -> Array:
    """An image with everything but the face at `place` turned to the face's mean grey."""
    keep = cv2.warpAffine(face_share, TO_BLOCKS.inverse.then(place).matrix, grey.shape[::-1]).clip(0, 1)
    plain = (grey * keep).sum() / keep.sum()
    return np.asarray(plain + (grey - plain) * keep, np.uint8)
