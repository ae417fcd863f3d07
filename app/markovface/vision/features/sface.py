"""SFace (Zhong et al., 2021), OpenCV Zoo's network, aligned by five of the shape's points."""

import threading

import cv2
import numpy as np

from markovface.core.arrays import Array, unit_rows
from markovface.vision.features.base import Extractor
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame

_SIZE = 112
# Where the network was trained to find the eyes, the nose tip and the mouth corners.
_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])


class SFaceFeatures(threading.local, Extractor):
    """A network holds state, so each thread that uses this loads its own. Vectors have length one."""

    neural = True

    def __init__(self, file: Array) -> None:
        self._network = cv2.dnn.readNetFromONNX(file)

    def measure(self, frame: Frame, shapes: Array) -> Array:
        return np.array([self._embed(frame, shape) for shape in shapes])

    def project(self, values: Array) -> Array:
        return unit_rows(values)

    def templates(self, vectors: Array) -> Array:
        return unit_rows(vectors.mean(axis=0, keepdims=True))

    def _embed(self, frame: Frame, shape: Array) -> Array:
        to_view = Similarity.between(frame.to_image(shape[landmarks.FIVE]), _TEMPLATE)
        # This file lists its weights as inputs too, so the real one must be named. It takes RGB from 0 to 255.
        self._network.setInput(cv2.dnn.blobFromImage(frame.picture.colour_view(to_view, _SIZE, _SIZE)), "data")
        return np.array(self._network.forward()[0])
