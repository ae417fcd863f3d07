"""Trains the detector's three stages, each against the false alarms of those before it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.training.augment import UNIT
from markovface.research.training.backdrops import Backdrop, backdrops
from markovface.research.training.examples import Example, disguise, jitter, worsened
from markovface.research.training.filters import train_with_filters
from markovface.research.training.perceptron import Slopes, packed, train_perceptron, unpacked
from markovface.research.training.scenes import Scene
from markovface.research.training.turning import MIN_TURNABLE_YAW, turned
from markovface.vision.detection import cascade
from markovface.vision.detection.cascade import Cascade, close_up, correction, glance
from markovface.vision.detection.pyramid import Pyramid
from markovface.vision.geometry.similarity import Similarity, as_arrays
from markovface.vision.imaging.picture import Picture
from markovface.vision.perceptron import Layer, Perceptron

# Against windows of 8 cells at three levels an octave, this scan is a fifth of the work. It reaches below the height
# that is asked for, since a narrow face is smaller in face units than its box says.
_PYRAMID = Pyramid(window=6, units=3.0, step=2 ** (2 / 3), reach=0.87)
# Augmented copies of each face. Profiles are few.
_COPIES = 2
_POSED_COPIES = 4
_UNFITTED_COPIES = 28
_MIN_CLEAR_UNIT = 25  # pixels. A smaller face that no shape fits is mostly just blurred, and counts as posed
_WINDOWS_PER_FACE = 4  # training windows for the first two stages
# The share of face windows that each of the first two stages lets through. A face has several windows.
_SIEVE_RECALL = 0.93
_SCREEN_RECALL = 0.95
_GLANCE_RECALL = 0.99  # of windows near or far
_MINING_RECALL = 0.96  # of the sieve, while it gathers false alarms for the screen
_MIN_FACE_HEIGHT = 30  # pixels: the smallest false alarm sought
_SCREEN = (128, 48, 5)  # units in each layer
_GLANCE = (192, 64, 5)  # its corrections only help it learn: following them lost faces
_JUDGE = (128, 5)
_FILTERS = (32, 64)  # in front of the judge. They halve its misses


@dataclass(frozen=True, eq=False)
class _FaceWindows:
    """The positive examples of a stage: windows on faces, and the corrections that would centre them."""

    cells: Array
    corrections: Array  # (n, 4)
    centred: Array  # flags of those near enough to count as a face; the others only train the corrections


def train_detector(
    faces: Sequence[Example], scenes: Sequence[Scene], mean: Array, backgrounds: Sequence[Array],
    rng: np.random.Generator,
) -> Cascade:  # fmt: skip
    """The cascade, by hard negative mining in `scenes`."""
    coarse, middle, fine = _face_windows(faces, mean, backgrounds, rng)
    images = backdrops(scenes, rng)

    def some(share: float) -> list[Backdrop]:
        return [images[i] for i in rng.permutation(len(images))[: math.ceil(share * len(images))]]

    sieve = Perceptron(
        (
            Layer(np.zeros((coarse.cells.shape[1], 1), np.float32), np.zeros(1, np.float32)),
            Layer(np.zeros((1, 1), np.float32), np.ones(1, np.float32)),
        )
    )  # lets everything through
    alarms = _false_windows(some(0.1), sieve, None, 100, rng)
    for _ in range(2):
        sieve = _with_recall(_fit(coarse, alarms, [16, 1], rng, epochs=12), coarse, _MINING_RECALL)
        alarms = np.r_[alarms, _false_windows(some(0.4), sieve, None, 25, rng)]
    screen = _with_recall(_fit(coarse, alarms, _SCREEN, rng, epochs=6), coarse, _SCREEN_RECALL)
    alarms = np.r_[alarms[len(alarms) // 3 :], _false_windows(images, sieve, screen, 20, rng)]
    screen = _with_recall(_fit(coarse, alarms, _SCREEN, rng, epochs=20), coarse, _SCREEN_RECALL)

    # A lenient screen yields more false alarms to learn from.
    lenient = Cascade(_with_recall(sieve, coarse, 0.98), _with_recall(screen, coarse, 0.985), screen, _PYRAMID)
    alarms = _false_faces(images, lenient, rng)
    for _ in range(2):
        lenient = _with_judge(lenient, fine, alarms, rng, epochs=1)
        alarms = np.r_[alarms, _false_faces(backdrops(scenes, rng), lenient, rng, refine=True)]
    sieve = _with_recall(sieve, coarse, _SIEVE_RECALL)
    detector = _with_judge(replace(lenient, sieve=sieve, screen=screen), fine, alarms, rng, epochs=9)
    return replace(detector, glances=(_train_glance(middle, scenes, lenient, rng),))


def _train_glance(
    face_windows: _FaceWindows, scenes: Sequence[Scene], lenient: Cascade, rng: np.random.Generator
) -> Perceptron:
    alarms = _false_faces(backdrops(scenes, rng), lenient, rng, cut=glance, most=30)
    return _with_recall(_fit(face_windows, alarms, _GLANCE, rng, epochs=16), face_windows, _GLANCE_RECALL)


def _face_windows(
    faces: Sequence[Example], mean: Array, backgrounds: Sequence[Array], rng: np.random.Generator
) -> tuple[_FaceWindows, _FaceWindows, _FaceWindows]:
    """For the first two stages, for the glance and for the judge."""

    def sample(job: tuple[Example, bool], rng: np.random.Generator) -> tuple[Array, ...]:
        example, is_copy = job
        example = disguise(example, backgrounds, rng, reshape=True) if is_copy else example
        example = example.flipped() if rng.random() < 0.5 else example
        picture, place = example.picture, Similarity.between(mean, example.points)
        return _sample_windows(*(worsened(picture, place, backgrounds, rng) if is_copy else (picture, place)), rng)

    def copies(face: Example) -> int:
        if face.row.box or (not face.fitted and face.origin.scale * UNIT < _MIN_CLEAR_UNIT):
            return _POSED_COPIES
        return _COPIES if face.fitted else _UNFITTED_COPIES

    turnable = [face for face in faces if face.matte is None and abs(face.row.yaw or 0) > MIN_TURNABLE_YAW]
    jobs = [(face, number > 0) for face in faces for number in range(1 + copies(face))]
    jobs += [(face, is_copy) for face in each_seeded(turned, turnable, rng) for is_copy in (False, True)]
    columns = [np.concatenate(column) for column in zip(*each_seeded(sample, jobs, rng), strict=True)]
    return _FaceWindows(*columns[:3]), _FaceWindows(columns[3], *columns[5:]), _FaceWindows(*columns[4:])


def _sample_windows(picture: Picture, face: Similarity, rng: np.random.Generator) -> tuple[Array, ...]:
    """The fields of the `_FaceWindows` for one face: placed as the scan would, then as the later stages get them."""
    size, shift, scanned = 0.55 * math.log(_PYRAMID.step), 0.53 * _PYRAMID.units / _PYRAMID.window, []
    for _ in range(_WINDOWS_PER_FACE):
        roll = rng.normal(0, 0.17) if rng.random() < 0.7 else rng.uniform(-0.82, 0.82)
        factor = np.exp(complex(rng.uniform(-size, size), roll))
        scanned.append(Similarity(factor, complex(*rng.uniform(-shift, shift, 2))).then(face))
    near = [jitter(rng, 0.05, 0.06, 0.06), jitter(rng, 0.08, 0.12, 0.1), jitter(rng, 0.16, 0.22, 0.18)]
    close = [error.then(face) for error in (*near, jitter(rng, 0.22, 0.3, 0.3))]
    return (
        packed(np.array([_PYRAMID.cells_at(picture, window) for window in scanned])),
        np.array([correction(window, face) for window in scanned]),
        np.ones(_WINDOWS_PER_FACE, bool),
        packed(np.array([glance(picture, window) for window in close])),
        packed(np.array([close_up(picture, window).ravel() for window in close])),
        np.array([correction(window, face) for window in close]),
        np.arange(len(close)) < len(near),
    )


def _false_windows(
    images: Sequence[Backdrop],
    sieve: Perceptron,
    screen: Perceptron | None,
    max_per_backdrop: int,
    rng: np.random.Generator,
) -> Array:
    """Packed cells of windows without a face that pass the sieve and, if given, nearly pass the screen."""

    def search(backdrop: Backdrop, rng: np.random.Generator) -> Array:
        picture = backdrop.picture()
        found = _PYRAMID.sieved(
            sieve, picture, picture.bounds, _MIN_FACE_HEIGHT * rng.uniform(1, 1.3), 1.5 * picture.width
        )
        cells = found.cells[backdrop.lacks_face(found.factors, found.shifts)]
        if screen:
            cells = cells[screen(cells)[:, 0] > -2]
        return packed(cells[rng.permutation(len(cells))[:max_per_backdrop]])

    return np.concatenate(each_seeded(search, images, rng))


def _false_faces(
    images: Sequence[Backdrop], detector: Cascade, rng: np.random.Generator, *, refine: bool = False,
    cut: Callable[[Picture, Similarity], Array] = close_up, most: int = 10,
) -> Array:  # fmt: skip
    """Packed cells of the detector's proposals that hold no face: the negative examples of the later stages."""

    def search(backdrop: Backdrop, rng: np.random.Generator) -> Array:
        picture = backdrop.picture()
        starts = detector.proposals(
            picture, picture.bounds, _MIN_FACE_HEIGHT * rng.uniform(1, 1.3), 1.5 * picture.width
        )
        if refine:
            starts = [detection.place for detection in detector.refine_boxes(picture, starts, -4.5)]
        empty = np.flatnonzero(backdrop.lacks_face(*as_arrays(starts)))[:most]
        return packed(np.reshape([cut(picture, starts[i]) for i in empty], (len(empty), size)))

    size = cut(images[0].picture(), Similarity()).size
    return np.asarray(np.concatenate(each_seeded(search, images, rng)))


def _fit(
    face_windows: _FaceWindows, alarms: Array, sizes: Sequence[int], rng: np.random.Generator, *, epochs: int
) -> Perceptron:
    slopes, dropout = _loss_gradient(face_windows, len(alarms), sizes[-1]), 0.1 if sizes[-1] > 1 else 0
    return train_perceptron(np.r_[face_windows.cells, alarms], sizes, slopes, rng, epochs=epochs, dropout=dropout)


def _with_judge(
    detector: Cascade, face_windows: _FaceWindows, alarms: Array, rng: np.random.Generator, *, epochs: int
) -> Cascade:
    maps = np.r_[face_windows.cells, alarms].reshape(-1, cascade.CLOSE_UP, cascade.CLOSE_UP, 8)
    slopes = _loss_gradient(face_windows, len(alarms), _JUDGE[-1])
    filters, judge = train_with_filters(maps, _FILTERS, _JUDGE, slopes, rng, epochs=epochs)
    return replace(detector, judge=judge, filters=filters)


def _loss_gradient(face_windows: _FaceWindows, alarms: int, outputs: int) -> Slopes:
    """Cross-entropy for the first output, and a Huber loss for the corrections. The faces come before the alarms."""
    is_face = np.arange(len(face_windows.cells) + alarms) < len(face_windows.cells)
    judged = np.r_[face_windows.centred, np.ones(alarms, bool)]
    wanted = np.r_[face_windows.corrections, np.zeros((alarms, 4))][:, : outputs - 1]

    def slopes(outputs: Array, rows: Array) -> Array:
        corrections = (10 * (outputs[:, 1:] - wanted[rows])).clip(-1, 1) * is_face[rows, None]
        return np.column_stack([(expit(outputs[:, 0]) - is_face[rows]) * judged[rows], corrections])

    return slopes


def _with_recall(stage: Perceptron, face_windows: _FaceWindows, recall: float) -> Perceptron:
    """Shift the first output so that it is above zero for that share of the faces."""
    *hidden, last = stage.layers
    bias = last.bias.copy()
    bias[0] -= np.quantile(stage(unpacked(face_windows.cells[::3]))[:, 0], 1 - recall)
    return Perceptron((*hidden, Layer(last.weights, bias)))
