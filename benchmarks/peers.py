"""The two pipelines that a user would pick instead: from a file's bytes to embeddings, in process, on one thread."""

import io
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import psutil

from markovface.core.arrays import Array
from markovface.core.domain import DEFAULT_FPS
from markovface.vision.neural.files import SFACE, YUNET

Pipeline = Callable[[bytes], object]
_FIVE_POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]], np.float32)


class OpenCV:
    """YuNet and SFace as a careful user runs them: on a copy in which our smallest face is 20 pixels high."""

    def __init__(self, model_dir: Path | None) -> None:
        yunet, sface = (np.frombuffer(file.read(model_dir), np.uint8) for file in (YUNET, SFACE))
        self._finder = cv2.FaceDetectorYN.create("onnx", yunet, np.empty(0, np.uint8), (320, 320), 0.6)
        self._network = cv2.dnn.readNetFromONNX(sface)

    def embed(self, data: bytes) -> list[Array]:
        """Every face's vector. OpenCV reads no HEIC, so libheif does."""
        if data[4:8] == b"ftyp":
            return self._vectors(np.asarray(pillow_heif.open_heif(data, bgr_mode=True)))
        return self._vectors(np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)))

    def embed_video(self, data: bytes) -> list[list[Array]]:
        """The same for as many frames as we look at."""
        with av.open(io.BytesIO(data), "r") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count, step = 1, round(float(stream.average_rate or 0) / DEFAULT_FPS)
            frames = (frame for number, frame in enumerate(container.decode(stream)) if number % step == 0)
            return [self._vectors(frame.to_ndarray(format="bgr24")) for frame in frames]

    def _vectors(self, photo: Array) -> list[Array]:
        side = min(photo.shape[:2])
        zoom = min(1, 20 / min(side / 10, max(40, side / 30)))
        small = photo if zoom == 1 else cv2.resize(photo, None, fx=zoom, fy=zoom)
        self._finder.setInputSize((small.shape[1], small.shape[0]))
        faces, vectors = self._finder.detect(small)[1], []
        for face in () if faces is None else faces:
            points = face[4:14].reshape(5, 2) / zoom
            to_crop, _ = cv2.estimateAffinePartial2D(points, _FIVE_POINTS, ransacReprojThreshold=100)
            crop = cv2.warpAffine(photo, to_crop, (112, 112))
            self._network.setInput(cv2.dnn.blobFromImage(crop, swapRB=True), "data")
            vectors.append(self._network.forward()[0])
        return vectors


def resident_mb_after(photos: Sequence[bytes], model_dir: Path | None) -> float:
    """Of a new process in which `OpenCV` has embedded the photos."""
    cv2.setNumThreads(1)
    peer = OpenCV(model_dir)
    for photo in photos:
        peer.embed(photo)
    return float(psutil.Process().memory_info().rss / 1e6)


def dlib_pipeline() -> Pipeline:
    """The defaults of the face_recognition package: HOG with one upsampling, five points, and the ResNet."""
    import dlib  # noqa: PLC0415 - it must not count as OpenCV's memory

    folder = distribution("face-recognition-models").locate_file("face_recognition_models/models")
    finder = dlib.get_frontal_face_detector()
    points = dlib.shape_predictor(f"{folder}/shape_predictor_5_face_landmarks.dat")
    network = dlib.face_recognition_model_v1(f"{folder}/dlib_face_recognition_resnet_model_v1.dat")

    def run(data: bytes) -> object:
        photo = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
        return [network.compute_face_descriptor(photo, points(photo, box)) for box in list(finder(photo, 1))[:1]]

    return run
