"""SFace (Zhong et al., 2021), OpenCV Zoo's network, aligned by five of the shape's points."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.features.base import Embedder, Embeddings, log_lengths
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.neural.ranges import ActivationRanges

_SIZE = 112
# Where the network was trained to find the eyes, the nose tip and the mouth corners.
_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
_MIDLINE = np.array([[0.5, 0.5, 0, 0, 0], [0, 0, 0, 0.5, 0.5]])  # between the eyes, and the middle of the mouth
_MIDDLE = np.s_[30:100, 28:84]  # from the brows to the lips
_LEAST_CONTRAST = 75  # grey levels. A flatter face is stretched to this, six times at most
_MOST_GAIN = 6


@dataclass(frozen=True, eq=False)
class SFaceNetwork:
    """The network itself. Threads may share it."""

    network: Callable[[Array], list[Array]]

    @classmethod
    def load(cls, file: bytes, threads: int, ranges: ActivationRanges | None = None) -> "SFaceNetwork":
        """From the ONNX file, for up to so many threads at a time. With `ranges`, x86 computes in integers."""
        from markovface.vision.neural.sface import sface_network  # noqa: PLC0415 - it loads OpenVINO

        return cls(sface_network(file, threads, ranges if platform.machine() in ("x86_64", "AMD64") else None))

    def __call__(self, frame: Frame, shape: Array) -> Array:
        """(128,) raw outputs for a face of which at least five points are known: their mean over its `views`."""
        first, *second = (self.network(view)[0].ravel() for view in views(frame, shape))
        return (first + second[0]) / 2 if second else first


def views(frame: Frame, shape: Array) -> list[Array]:
    """The network's inputs for a face.

    Without a fitted shape the points are rough, so there is a second view: mirrored, and aligned by the line from
    the eyes to the mouth, which a turned head does not shorten.
    """
    points = frame.to_image(shape[landmarks.FIVE])
    crops = [frame.picture.colour_view(Similarity.between(points, _TEMPLATE), _SIZE, _SIZE)]
    if not landmarks.known(shape).all():
        upright = Similarity.between(_MIDLINE @ points, _MIDLINE @ _TEMPLATE)
        crops.append(cv2.flip(frame.picture.colour_view(upright, _SIZE, _SIZE), 1))
    return [_restored(crop) for crop in crops]


@dataclass(frozen=True, eq=False)
class Adapter(Model):
    """A linear map of SFace's vectors that shrinks the directions in which blur, masks and turning move a face."""

    mean: Array  # (128,)
    basis: Array  # (128, 128)

    def project(self, outputs: Array) -> Embeddings:
        return Embeddings(unit_rows((unit_rows(outputs) - self.mean) @ self.basis), log_lengths(outputs))


@dataclass(frozen=True, eq=False)
class SFaceFeatures(Embedder):
    """`sface`. Vectors have length one."""

    network: SFaceNetwork
    adapter: Adapter

    version = 2
    needs_shape = False
    sees_colour = True

    @property
    def dimensions(self) -> int:
        return int(self.adapter.basis.shape[1])

    def measure(self, frame: Frame, shapes: Array) -> Array:
        return np.array([self.network(frame, shape) for shape in shapes])

    def project(self, values: Array) -> Embeddings:
        return self.adapter.project(values)

    def embed_together(self, frame: Frame, shapes: Sequence[Array], mirrored: Sequence[bool]) -> Embeddings:
        """One vector from several shapes of a face, some of which are seen in the mirror."""
        crops = (views(frame, shape)[0] for shape in shapes)
        seen = (cv2.flip(crop, 1) if flag else crop for crop, flag in zip(crops, mirrored, strict=True))
        return self.project(np.mean([self.network.network(crop)[0].ravel() for crop in seen], axis=0)[None])


def _restored(crop: Array) -> Array:
    """A dark or hazy face with its contrast stretched, and a grainy one smoothed. Other faces pass unchanged.

    On training faces that names a tenth more of those at night, in haze or with noise. Sharpening only did harm.
    """
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)[_MIDDLE].astype(np.float32)
    darkest, brightest = _quantiles(grey, 0.02, 0.98)
    gain = min(max(_LEAST_CONTRAST / max(brightest - darkest, 1), 1), _MOST_GAIN)
    (grain,) = _quantiles(np.abs(cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.1)), 0.5)
    sigma = max(np.interp(gain, [1, 1.5], [0, 0.9]), np.interp(gain * grain, [1.9, 3.1], [0, 1.3]))
    if gain > 1:
        level = float(grey.mean())
        crop = cv2.addWeighted(crop, gain, crop, 0, min(level * gain, max(level, 140)) - level * gain)
    return np.asarray(cv2.GaussianBlur(crop, (0, 0), float(sigma))) if sigma > 0.3 else crop


def _quantiles(image: Array, *shares: float) -> list[float]:
    """Of every second pixel. `np.quantile` takes ten times as long."""
    ordered = np.sort(image[::2, ::2], axis=None)
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
