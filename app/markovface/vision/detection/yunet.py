"""YuNet (Wu, Peng and Yu, 2023), OpenCV Zoo's neural face detector."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from markovface.core.arrays import Array
from markovface.vision.detection.base import FACE_HEIGHT, Detection, non_maximum_suppression
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity, as_arrays, as_complex, as_points
from markovface.vision.imaging.picture import Picture

Network = Callable[[Array], list[Array]]

# Face heights in the network's input, in pixels. It was trained on faces of 10 to 300.
_SCAN_HEIGHT = 16  # of the smallest face that is sought
_GREY_SCAN_HEIGHT = 21  # without colour, as at night. It finds 99.9% of the smallest training faces, and 19 found 99
_CLEAR_HEIGHT = 40  # from here on a second look adds nothing
_CLOSE_UP_HEIGHT = 52
_MAX_HEIGHT = 220  # in the fine scan
_COARSE_HEIGHT = 30  # of that face, in the coarse one
_CLOSE_UP_SIZE = 96  # pixels along the side of a second look
# The network's own scores, from 0 to 1.
_CANDIDATE_SCORE = 0.15  # in the scan, for a second look
_MIN_SCORE = 0.5  # to be reported
_CLEAR_SCORE = 0.85  # for a face of _CLEAR_HEIGHT to need no second look
_MIN_LOGIT = math.log(_CANDIDATE_SCORE**2 / (1 - _CANDIDATE_SCORE**2))  # of both factors, for such a score
_SAME_FACE = (1.0, 1.0)  # face units between two hits on one face, and the log of their ratio of sizes
_TILE = 864  # pixels along a side, at most
_TILE_OVERLAP = 128  # the coarse scan finds the faces that are larger
_MOST_VIEW_PIXELS = _TILE**2
_TIGHT_SIDE = 128  # pixels. A smaller view gets a margin, since its face may fill it
_STRIDES = (8, 16, 32)  # pixels between the cells of each output. The input's sides are multiples of the last
# Its score is an overlap rather than a probability. Times this gain, the logit of 0.8, which clear faces pass,
# reaches the log odds at which the finder is sure of a face.
_LOG_ODDS_GAIN = 3.0


@dataclass(frozen=True, eq=False)
class YuNet:
    """A `Detector` that also gives five landmarks. Threads may share it.

    It scans a copy so small that little faces only give a hint, and takes a second look at each hint in close-up.
    """

    # One network three times: a change of the input's size costs more than a whole close-up.
    fine: Network
    coarse: Network  # for faces too large for the fine scan
    close_up: Network

    @classmethod
    def load(cls, file: bytes, threads: int) -> "YuNet":
        """From the ONNX file, for up to so many threads at a time."""
        from markovface.vision.neural.yunet import yunet_networks  # noqa: PLC0415 - it loads OpenVINO

        return cls(*yunet_networks(file, threads, (-1, -1, _CLOSE_UP_SIZE)))

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        side = min(picture.width, picture.height)
        scanned = (_SCAN_HEIGHT if picture.is_colourful else _GREY_SCAN_HEIGHT) / min_face_height
        clear: list[Detection] = []
        hints: list[Detection] = []
        scans = [(self.fine, scanned)]
        if side * scanned > _MAX_HEIGHT:
            scans.append((self.coarse, scanned * _COARSE_HEIGHT / _MAX_HEIGHT))
        for network, zoom in scans:
            for found in _scan(network, picture, zoom, roll):
                is_clear = found.height * zoom > _CLEAR_HEIGHT and found.log_odds > _log_odds(_CLEAR_SCORE)
                if found.height > 0.6 * min_face_height:
                    (clear if is_clear else hints).append(found)
        hints = [hint for hint in _distinct(clear + hints) if hint not in clear]
        refined = self.refine_boxes(picture, [hint.place for hint in hints], _log_odds(_MIN_SCORE))
        return [found for found in _distinct(clear + refined) if found.height > 0.7 * min_face_height]

    def refine_boxes(self, picture: Picture, starts: Sequence[Similarity], min_log_odds: float) -> list[Detection]:
        refined = []
        for start in starts:
            to_view = start.inverse.then(Similarity(_CLOSE_UP_HEIGHT / FACE_HEIGHT, _CLOSE_UP_SIZE / 2 * (1 + 1j)))
            seen = _look(self.close_up, picture, to_view, _CLOSE_UP_SIZE, _CLOSE_UP_SIZE)
            refined += [found for found in seen if abs(found.place.shift - start.shift) < start.scale][:1]
        return _distinct([found for found in refined if found.log_odds > min_log_odds])


def _scan(network: Network, picture: Picture, zoom: float, roll: float) -> list[Detection]:
    turn = Similarity(cmath.rect(zoom, -math.radians(roll)))
    extent, multiple = Box.around(turn(picture.bounds.corners)), _STRIDES[-1]
    width, height = (
        math.ceil(side / multiple + 0.15 * (side < _TIGHT_SIDE)) * multiple for side in (extent.width, extent.height)
    )
    shift = complex(width, height) / 2 - extent.centre
    if width * height <= _MOST_VIEW_PIXELS:
        return _look(network, picture, Similarity(turn.factor, shift), width, height)
    (lefts, across), (tops, down) = _tiles(width), _tiles(height)
    views = (Similarity(turn.factor, shift - complex(left, top)) for left in lefts for top in tops)
    return [found for view in views for found in _look(network, picture, view, across, down)]


def _tiles(length: int) -> tuple[list[int], int]:
    """Where each begins along one side, and their length. The network keeps memory for the largest view it has seen."""
    count = max(math.ceil((length - _TILE_OVERLAP) / (_TILE - _TILE_OVERLAP)), 1)
    size = math.ceil((length + (count - 1) * _TILE_OVERLAP) / count / _STRIDES[-1]) * _STRIDES[-1]
    return np.linspace(0, length - size, count).round().astype(int).tolist(), size


def _look(network: Network, picture: Picture, to_view: Similarity, width: int, height: int) -> list[Detection]:
    """The candidates in one view, most confident first."""
    outputs = network(picture.colour_view(to_view, width, height))
    cells, corners, strides = [], [], []
    for stride, output in zip(_STRIDES, outputs, strict=True):
        rows, columns = np.nonzero(np.minimum(output[..., 0], output[..., 1]) > _MIN_LOGIT)
        cells.append(output[rows, columns])
        corners.append(columns + 1j * rows)
        strides += [stride] * len(rows)
    if not strides:
        return []
    values, to_image = np.concatenate(cells), to_view.inverse
    scores = np.sqrt(expit(values[:, :2]).prod(axis=1)).clip(max=0.999)
    steps = to_image.factor * np.array(strides)
    factors = steps * np.exp(values[:, 5].clip(max=10)) / FACE_HEIGHT
    # The box's centre, its size (not a point, and not used) and the five points, in steps from the cell's corner.
    points = (as_complex(values[:, 2:].reshape(-1, 7, 2)) + np.concatenate(corners)[:, None]) * steps[:, None]
    points += to_image.shift
    return [
        Detection(
            Similarity(complex(factors[i]), complex(points[i, 0])),
            _log_odds(scores[i]),
            landmarks.from_scheme(as_points(points[i, 2:])),
        )
        for i in non_maximum_suppression(factors, points[:, 0], scores, *_SAME_FACE)
        if scores[i] > _CANDIDATE_SCORE
    ]


def _log_odds(score: float) -> float:
    return _LOG_ODDS_GAIN * float(logit(score))


def _distinct(found: Sequence[Detection]) -> list[Detection]:
    places, log_odds = as_arrays([one.place for one in found]), np.array([one.log_odds for one in found])
    return [found[i] for i in non_maximum_suppression(*places, log_odds, *_SAME_FACE)]
