"""Trains the detector's three stages, each against the false alarms of those before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.training.backdrops import Backdrop, backdrops
from markovface.research.training.examples import Example, disguised, jitter
from markovface.research.training.perceptron import packed, train_perceptron, unpacked
from markovface.research.training.turning import turned
from markovface.vision.detection import cascade
from markovface.vision.detection.cascade import WINDOW, WINDOW_UNITS, Cascade, close_up, correction
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import face_cells
from markovface.vision.perceptron import Layer, Perceptron

_MIN_TURNABLE_YAW = 12  # degrees of yaw from which a face can be turned further
_POSED_COPIES = 9  # augmented copies of each posed face, since profiles are few
_WINDOWS_PER_FACE = 4  # training windows for the first two stages
# The share of face windows that each of the first two stages lets through. A face has several windows.
_SIEVE_RECALL = 0.985
_SCREEN_RECALL = 0.985
_MIN_FACE_HEIGHT = 30  # pixels: the smallest false alarm sought


@dataclass(frozen=True, eq=False)
class _FaceWindows:
    """The positive examples of a stage: windows on faces, and the corrections that would centre them."""

    cells: Array
    corrections: Array  # (n, 4)
    centred: Array  # flags of those near enough to count as a face; the others only train the corrections


def train_detector(
    faces: Sequence[Example], posed: Sequence[Example], mean: Array, scenes: Sequence[Array], rng: np.random.Generator
) -> Cascade:
    """The cascade, by hard negative mining. `faces` have landmarks, and `posed` add the profiles."""

    def face_windows(examples: Sequence[Example], copies: int) -> list[tuple[Array, ...]]:
        def sample(example: Example, rng: np.random.Generator) -> tuple[Array, ...]:
            return _sample_windows(example.flipped() if rng.random() < 0.5 else example, mean, rng)

        found = each_seeded(sample, examples, rng)
        for _ in range(copies):
            found += each_seeded(sample, disguised(examples, scenes, rng, reshape=True), rng)
        return found

    turnable = [face for face in faces if abs(face.row.yaw or 0) > _MIN_TURNABLE_YAW]
    seen = [
        *face_windows(faces, 2),
        *face_windows(posed, _POSED_COPIES),
        *face_windows(each_seeded(turned, turnable * 2, rng), 1),
    ]
    columns = [np.concatenate(column) for column in zip(*seen, strict=True)]
    coarse, fine = _FaceWindows(*columns[:3]), _FaceWindows(*columns[3:])
    images = backdrops([*faces, *posed], mean, rng)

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
        sieve = _with_recall(_fit(coarse, alarms, [16, 1], rng, epochs=12), coarse, _SIEVE_RECALL)
        alarms = np.r_[alarms, _false_windows(some(0.4), sieve, None, 25, rng)]
    screen = _with_recall(_fit(coarse, alarms, [96, 48, 5], rng, epochs=6), coarse, _SCREEN_RECALL)
    alarms = np.r_[alarms[len(alarms) // 3 :], _false_windows(images, sieve, screen, 15, rng)]
    screen = _with_recall(_fit(coarse, alarms, [96, 48, 5], rng, epochs=20), coarse, _SCREEN_RECALL)

    # A lenient screen yields more false alarms to learn from.
    lenient = Cascade(_with_recall(sieve, coarse, 0.995), _with_recall(screen, coarse, 0.997), screen)
    alarms = _false_faces(images, lenient, rng)
    for _ in range(2):
        lenient = replace(lenient, judge=_fit(fine, alarms, [128, 64, 5], rng, epochs=4))
        alarms = np.r_[alarms, _false_faces(backdrops([*faces, *posed], mean, rng), lenient, rng, refine=True)]
    return Cascade(sieve, screen, _fit(fine, alarms, [128, 64, 5], rng, epochs=16))


def _sample_windows(example: Example, mean: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """The fields of two `_FaceWindows` for one face: placed as the scan would, then as the judge gets them."""
    picture, face = example.picture, Similarity.between(mean, example.points)
    scanned = []
    for _ in range(_WINDOWS_PER_FACE):
        roll = rng.normal(0, 0.15) if rng.random() < 0.55 else rng.uniform(-0.82, 0.82)
        factor = np.exp(complex(rng.uniform(-0.14, 0.14), roll))
        scanned.append(Similarity(factor, complex(*rng.uniform(-0.22, 0.22, 2))).then(face))
    near = [jitter(rng, 0.05, 0.06, 0.06), jitter(rng, 0.08, 0.12, 0.1), jitter(rng, 0.12, 0.2, 0.15)]
    close = [error.then(face) for error in (*near, jitter(rng, 0.22, 0.3, 0.3))]
    return (
        packed(np.array([face_cells(picture, window, WINDOW, WINDOW_UNITS).ravel() for window in scanned])),
        np.array([correction(window, face) for window in scanned]),
        np.ones(_WINDOWS_PER_FACE, bool),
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
        found = cascade.sieved(
            sieve, picture, picture.bounds, _MIN_FACE_HEIGHT * rng.uniform(1, 1.3), 1.5 * picture.width
        )
        cells = found.cells[backdrop.lacks_face(found.factors, found.shifts)]
        if screen:
            cells = cells[screen(cells)[:, 0] > -2]
        return packed(cells[rng.permutation(len(cells))[:max_per_backdrop]])

    return np.concatenate(each_seeded(search, images, rng))


def _false_faces(
    images: Sequence[Backdrop], detector: Cascade, rng: np.random.Generator, *, refine: bool = False
) -> Array:
    """Packed close-ups of the detector's proposals that hold no face: the judge's negative examples."""

    def search(backdrop: Backdrop, rng: np.random.Generator) -> Array:
        picture = backdrop.picture()
        starts = detector.proposals(
            picture, picture.bounds, _MIN_FACE_HEIGHT * rng.uniform(1, 1.3), 1.5 * picture.width
        )
        if refine:
            starts = [detection.place for detection in detector.refine_boxes(picture, starts, -7)]
        empty = backdrop.lacks_face(np.array([s.factor for s in starts]), np.array([s.shift for s in starts]))
        cells = [close_up(picture, starts[i]) for i in np.flatnonzero(empty)[:10]]
        return packed(np.reshape(cells, (len(cells), cascade.CLOSE_UP**2 * 8)))

    return np.asarray(np.concatenate(each_seeded(search, images, rng)))


def _fit(
    face_windows: _FaceWindows, alarms: Array, sizes: Sequence[int], rng: np.random.Generator, *, epochs: int
) -> Perceptron:
    """Cross-entropy for the first output, and a Huber loss for the corrections of the faces."""
    is_face = np.arange(len(face_windows.cells) + len(alarms)) < len(face_windows.cells)
    judged = np.r_[face_windows.centred, np.ones(len(alarms), bool)]
    wanted = np.r_[face_windows.corrections, np.zeros((len(alarms), 4))][:, : sizes[-1] - 1]

    def loss_gradient(outputs: Array, rows: Array) -> Array:
        score_gradient = (expit(outputs[:, 0]) - is_face[rows]) * judged[rows]
        return np.column_stack(
            [score_gradient, (10 * (outputs[:, 1:] - wanted[rows])).clip(-1, 1) * is_face[rows, None]]
        )

    dropout = 0.15 if sizes[-1] > 1 else 0
    return train_perceptron(
        np.r_[face_windows.cells, alarms], sizes, loss_gradient, rng, epochs=epochs, dropout=dropout
    )


def _with_recall(stage: Perceptron, face_windows: _FaceWindows, recall: float) -> Perceptron:
    """Shift the first output so that it is above zero for that share of the faces."""
    *hidden, last = stage.layers
    bias = last.bias.copy()
    bias[0] -= np.quantile(stage(unpacked(face_windows.cells[::3]))[:, 0], 1 - recall)
    return Perceptron((*hidden, Layer(last.weights, bias)))
