"""YuNet (Wu, Peng and Yu, 2023), OpenCV Zoo's neural face detector."""

import cmath
import math
import threading
from collections.abc import Iterator

import cv2
import numpy as np
from scipy.special import logit

from markovface.core.arrays import Array
from markovface.vision.detection.base import FACE_HEIGHT, Detection
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_LEAST_SCORE = 0.5
_SMALLEST, _LARGEST = 20, 220  # heights in its input. It was trained on faces of 10 to 300 pixels
_MULTIPLE = 32  # it pads to this with black, and a repeated edge is kinder to a tight crop
# Its score is an overlap rather than a probability. This puts 0.8, which clear faces pass, at the cascade's "sure".
_ODDS_GAIN = 3.0


class YuNet(threading.local):
    """A network holds state, so each thread that uses this loads its own."""

    def __init__(self, file: Array) -> None:
        self._network = cv2.FaceDetectorYN.create("onnx", file, np.empty(0, np.uint8), (320, 320), _LEAST_SCORE)

    def detect(self, picture: Picture, least: float, roll: float = 0) -> list[Detection]:
        side = min(picture.width, picture.height)
        found = list(self._scan(picture, _SMALLEST / least, roll))
        if side * _SMALLEST / least > _LARGEST:
            found += self._scan(picture, _LARGEST / side, roll)
        kept: list[Detection] = []
        for detection in sorted(found, key=lambda s: -s.log_odds):
            if detection.place.scale * FACE_HEIGHT > 0.7 * least and all(
                detection.box.overlap(k.box) < 0.5 for k in kept
            ):
                kept.append(detection)
        return kept

    def _scan(self, picture: Picture, zoom: float, roll: float) -> Iterator[Detection]:
        turn = Similarity(cmath.rect(zoom, -math.radians(roll)))
        extent = Box.around(turn(picture.bounds.corners))
        width, height = (math.ceil(side / _MULTIPLE + 0.25) * _MULTIPLE for side in (extent.width, extent.height))
        to_view = Similarity(turn.factor, complex(width, height) / 2 - extent.centre)
        self._network.setInputSize((width, height))
        faces = self._network.detect(cv2.cvtColor(picture.colour_view(to_view, width, height), cv2.COLOR_RGB2BGR))[1]
        for face in () if faces is None else faces:
            box = Box(*face[:4].tolist())
            place = Similarity(box.height / FACE_HEIGHT, box.centre).then(to_view.inverse)
            points = landmarks.from_scheme(to_view.inverse(face[4:14].reshape(5, 2)))
            yield Detection(place, _ODDS_GAIN * float(logit(min(face[14], 0.999))), points)
