"""Trains the colour P2DHMM from the outlines of labelled faces."""

from collections.abc import Sequence

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.datasets import Row
from markovface.research.training import augment
from markovface.research.training.examples import Example, jitter
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.pose import p2dhmm
from markovface.vision.pose.p2dhmm import GRID
from markovface.vision.pose.segmenter import BLOCKS, TO_BLOCKS, Segmenter, colour_blocks, observe_colour

_COMPONENTS = 4  # Gaussians in each state
_MAX_FACES = 1200  # labelled faces to train on


def train_segmenter(faces: Sequence[Example], rows: Sequence[Row], mean: Array, rng: np.random.Generator) -> Segmenter:
    """A studio has one background, so most faces get a piece of one of the `rows` instead."""

    def observed(face: Example, rng: np.random.Generator) -> tuple[Array, Array]:
        points = face.origin(face.points)
        place = jitter(rng, 0.08, 0.08, 0.12).then(Similarity.between(mean, points))
        blocks, inside = colour_blocks(face.row.load(), place), outline_blocks(points, place)
        if rng.random() < 0.7:
            scene = rows[int(rng.integers(len(rows)))].load()
            spot = complex(rng.choice([0.1, 0.9]) * scene.width, rng.random() * scene.height)
            blocks = np.where(inside[..., None], blocks, colour_blocks(scene, Similarity(scene.width / 12, spot)))
        return observe_colour(blocks), _states(inside)

    labelled = [face for face in faces if face.row.labels is not None]
    chosen = [labelled[i] for i in rng.permutation(len(labelled))[:_MAX_FACES]]
    images, states = map(np.array, zip(*each_seeded(observed, chosen, rng), strict=True))
    return Segmenter(p2dhmm.from_states(images, states, _COMPONENTS))


def outline_blocks(points: Array, place: Similarity) -> Array:
    """(32, 32) flags of the blocks inside a shape's outline."""
    inside = np.zeros((BLOCKS, BLOCKS), np.uint8)
    cv2.fillConvexPoly(inside, augment.outline(place.inverse.then(TO_BLOCKS)(points)), (1.0,))
    return inside.astype(bool)


def _states(inside: Array) -> Array:
    """(32, 32) each block's state. The face's lines, and its run in each line, are cut into five equal parts."""

    def parts(flags: Array) -> Array:
        first, last = np.flatnonzero(flags)[[0, -1]]
        return np.asarray((1 + np.floor((np.arange(BLOCKS) - first + 0.5) / (last - first + 1) * 5)).clip(0, GRID - 1))

    plain = np.arange(BLOCKS) * GRID // BLOCKS
    across = np.array([parts(line) if line.any() else plain for line in inside])
    return np.asarray(parts(np.asarray(inside.any(axis=1)))[:, None] * GRID + across, int)
