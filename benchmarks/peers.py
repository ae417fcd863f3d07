"""The two pipelines that a user would pick instead: from JPEG bytes to one embedding, in process, on one thread."""

from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path

import cv2
import dlib
import numpy as np

from markovface.vision.neural import SFACE, YUNET

Pipeline = Callable[[bytes], object]
_FIVE_POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]], np.float32)


def opencv_pipeline(model_dir: Path | None) -> Pipeline:
    """YuNet on the whole photo, then SFace on the largest face."""
    finder = cv2.FaceDetectorYN.create("onnx", YUNET.read(model_dir), np.empty(0, np.uint8), (320, 320), 0.6)
    network = cv2.dnn.readNetFromONNX(SFACE.read(model_dir))

    def run(data: bytes) -> object:
        photo = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
        finder.setInputSize((photo.shape[1], photo.shape[0]))
        largest = max(finder.detect(photo)[1], key=lambda face: face[2])
        to_crop, _ = cv2.estimateAffinePartial2D(largest[4:14].reshape(5, 2), _FIVE_POINTS, ransacReprojThreshold=100)
        network.setInput(cv2.dnn.blobFromImage(cv2.warpAffine(photo, to_crop, (112, 112)), swapRB=True), "data")
        return network.forward()

    return run


def dlib_pipeline() -> Pipeline:
    """The defaults of the face_recognition package: HOG with one upsampling, five points, and the ResNet."""
    folder = distribution("face-recognition-models").locate_file("face_recognition_models/models")
    finder = dlib.get_frontal_face_detector()
    points = dlib.shape_predictor(f"{folder}/shape_predictor_5_face_landmarks.dat")
    network = dlib.face_recognition_model_v1(f"{folder}/dlib_face_recognition_resnet_model_v1.dat")

    def run(data: bytes) -> object:
        photo = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
        return [network.compute_face_descriptor(photo, points(photo, box)) for box in list(finder(photo, 1))[:1]]

    return run
