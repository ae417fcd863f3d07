"""Finds out how a face was blurred, and undoes what the noise allows.

A sharp face's power falls steadily with the frequency. Defocus steepens that fall, and motion cuts stripes of zeros
into it. Each blur of a bank is held against the face's spectrum, and the likeliest gives a Wiener filter.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy import fft
from scipy.special import j1

from markovface.core.arrays import Array
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture

_SIZE = 160  # pixels along the side of the view that is restored
_TO_VIEW = Similarity(36, (_SIZE - 1) / 2 * (1 + 1j))  # about SFace's own scale
_RIM = 16  # pixels of it that only fade out, so that its edges do not ring
_WINDOW = _SIZE - 2 * _RIM
# The bank, in pixels of the view.
_DEVIATIONS = np.arange(0.5, 4.6, 0.35)
_RADII = np.arange(2, 9, 0.5)
_LENGTHS = np.arange(5, 23)
_ANGLES = np.radians(np.arange(0, 180, 7.5))
# These were chosen on degraded training faces.
_BAND = (0.02, 0.2)  # cycles a pixel. Finer detail is shaped by JPEG and by resampling
_FALL = 3.3  # the power of the frequency by which a sharp face's spectrum falls
_SIGNALS = 10 ** np.arange(-1.6, 1, 0.6)  # that spectrum over the noise's, at one cycle a pixel
_LEAK = 1e-4  # the share of the power that no blur seems to remove, since the window smears the spectrum
_DAMPING = 0.035  # of the filter's gain
_UNDONE = 0.85  # of a Gaussian's width. Undoing too much does more harm than undoing too little


@dataclass(frozen=True)
class Blur:
    """A Gaussian, a lens's disc or a straight streak. Sizes are in pixels."""

    deviation: float = 0
    radius: float = 0
    streak: complex = 0

    def response(self, frequencies: Array) -> Array:
        """At complex frequencies, across and down, in cycles a pixel."""
        ring = 2 * np.pi * self.radius * np.abs(frequencies) + 1e-6
        gaussian = np.exp(-2 * (np.pi * self.deviation * np.abs(frequencies)) ** 2)
        return np.asarray(gaussian * 2 * j1(ring) / ring * np.sinc((frequencies.conj() * self.streak).real))


def deblurred(frame: Frame) -> Frame:
    """The same face in the same units, in a small picture of its own."""
    view = frame.picture.colour_view(frame.to_image.inverse.then(_TO_VIEW), _SIZE, _SIZE)
    blur, frequencies = likeliest_blur(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)), _frequencies(_SIZE)
    response = replace(blur, deviation=_UNDONE * blur.deviation).response(frequencies)
    roughness = 4 * (np.sin(np.pi * frequencies.real) ** 2 + np.sin(np.pi * frequencies.imag) ** 2)
    gain = (response / (response**2 + _DAMPING * roughness)).astype(np.float32)

    planes, steps = view.transpose(2, 0, 1).astype(np.float32), np.arange(_SIZE, dtype=np.float32)
    means, fade = planes.mean(axis=(1, 2), keepdims=True), np.minimum(np.minimum(steps, steps[::-1]) / _RIM, 1)
    restored = fft.irfft2(fft.rfft2((planes - means) * np.outer(fade, fade)) * gain) + means
    return Frame(Picture(np.ascontiguousarray(restored.transpose(1, 2, 0).clip(0, 255), np.uint8)), _TO_VIEW)


def likeliest_blur(grey: Array) -> Blur:
    """In the middle of a view."""
    blurs, band, precisions = _bank()
    middle = grey[_RIM:-_RIM, _RIM:-_RIM].astype(np.float32)
    power = np.abs(fft.rfft2((middle - middle.mean()) * cv2.createHanningWindow(middle.shape, cv2.CV_32F))) ** 2
    return blurs[int((precisions @ power[band]).argmin()) // len(_SIGNALS)]


def _frequencies(size: int) -> Array:
    return np.asarray(fft.rfftfreq(size) + 1j * fft.fftfreq(size)[:, None])


@cache
def _bank() -> tuple[list[Blur], Array, Array]:
    """The blurs, flags of the frequencies that count, and one over the power that each predicts for each signal.

    Those have a geometric mean of one, so the least product with a spectrum is the greatest likelihood at any scale.
    """
    blurs = [Blur(), *map(Blur, _DEVIATIONS.tolist()), *(Blur(radius=radius) for radius in _RADII.tolist())]
    blurs += [Blur(streak=streak) for streak in np.outer(_LENGTHS, np.exp(1j * _ANGLES)).ravel().tolist()]
    frequencies = _frequencies(_WINDOW)
    band = (np.abs(frequencies) > _BAND[0]) & (np.abs(frequencies) < _BAND[1])
    inside = frequencies[band]
    spectra = (np.array([blur.response(inside) for blur in blurs]) ** 2 + _LEAK) / np.abs(inside) ** _FALL
    logs = np.log1p(spectra[:, None] * _SIGNALS[:, None], dtype=np.float32).reshape(-1, len(inside))
    return blurs, band, np.exp(logs.mean(axis=1, keepdims=True) - logs)
