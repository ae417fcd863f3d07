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

_MIN_SCORE = 0.5  # the network's own score, from 0 to 1, below which it reports nothing
# Face heights in the network's input, in pixels. It was trained on faces of 10 to 300.
_MIN_INPUT_HEIGHT = 20
_MAX_INPUT_HEIGHT = 220
_SIZE_MULTIPLE = 32  # pixels. YuNet would pad to this with black; repeating the edge suits tight crops better
# Its score is an overlap rather than a probability. Times this gain, the logit of 0.8, which clear faces pass,
# reaches the log odds at which the finder is sure of a face.
_LOG_ODDS_GAIN = 3.0


class YuNet(threading.local):
    """A `Detector` that also gives five landmarks, built from the bytes of the ONNX file.

    Threads may share it: a network holds state, so each thread loads its own.
    """

    def __init__(self, file: Array) -> None:
        self._network = cv2.FaceDetectorYN.create("onnx", file, np.empty(0, np.uint8), (320, 320), _MIN_SCORE)

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        side = min(picture.width, picture.height)
        found = list(self._scan(picture, _MIN_INPUT_HEIGHT / min_face_height, roll))
        if side * _MIN_INPUT_HEIGHT / min_face_height > _MAX_INPUT_HEIGHT:
            found += self._scan(picture, _MAX_INPUT_HEIGHT / side, roll)
        kept: list[Detection] = []
        for detection in sorted(found, key=lambda candidate: -candidate.log_odds):
            if detection.place.scale * FACE_HEIGHT > 0.7 * min_face_height and all(
                detection.box.overlap(other.box) < 0.5 for other in kept
            ):
                kept.append(detection)
        return kept

    def _scan(self, picture: Picture, zoom: float, roll: float) -> Iterator[Detection]:
        turn = Similarity(cmath.rect(zoom, -math.radians(roll)))
        extent = Box.around(turn(picture.bounds.corners))
        width, height = (
            math.ceil(side / _SIZE_MULTIPLE + 0.25) * _SIZE_MULTIPLE for side in (extent.width, extent.height)
        )
        to_view = Similarity(turn.factor, complex(width, height) / 2 - extent.centre)
        self._network.setInputSize((width, height))
        faces = self._network.detect(cv2.cvtColor(picture.colour_view(to_view, width, height), cv2.COLOR_RGB2BGR))[1]
        for face in () if faces is None else faces:
            box = Box(*face[:4].tolist())
            place = Similarity(box.height / FACE_HEIGHT, box.centre).then(to_view.inverse)
            points = landmarks.from_scheme(to_view.inverse(face[4:14].reshape(5, 2)))
            yield Detection(place, _LOG_ODDS_GAIN * float(logit(min(face[14], 0.999))), points)
