"""The PCA shape model S = mean + modes @ s (equations 1 and 2 of Zhao and Chua)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from markovface.core.arrays import Array, Model, half_precision
from markovface.vision.geometry.procrustes import to_tangent

_POSE_DEVIATION = 2.0  # prior standard deviation of position, size and rotation: so wide that they are free
_LABEL_VARIANCE = 0.015**2  # of a labelled coordinate, in squared pupil distances


@dataclass(frozen=True, eq=False)
class ShapeModel(Model):
    """A Gaussian over shapes in face units: mean + modes @ s, with s ~ N(0, I) (Zhao and Chua, section 2.1)."""

    mean: Array  # (76, 2), in the tangent space
    modes: Array  # (152, t) eigenvectors, each scaled by its standard deviation

    @classmethod
    def from_moments(cls, mean: Array, covariance: Array, count: int) -> "ShapeModel":
        """Keep the `count` largest principal components of a (152, 152) covariance."""
        variances, vectors = np.linalg.eigh(covariance)
        modes = (vectors * np.sqrt(variances.clip(min=0)))[:, ::-1][:, :count]
        return cls(mean.reshape(-1, 2), half_precision(modes))

    @cached_property
    def basis(self) -> Array:
        """(152, 4 + t): small changes of position, size and rotation, then the modes."""
        x, y = self.mean.T
        one, zero = np.ones_like(x), np.zeros_like(x)
        pose = np.array([[one, zero], [zero, one], [x, y], [-y, x]]).transpose(2, 1, 0).reshape(-1, 4)
        return np.ascontiguousarray(np.hstack([_POSE_DEVIATION * pose, self.modes]))

    def parameters(self, shape: Array) -> Array:
        """Equation 2, in standard deviations, for a shape in any position."""
        offset = (to_tangent(shape, self.mean) - self.mean).ravel()
        return np.asarray(offset @ self.modes / np.square(self.modes).sum(axis=0))

    def most_likely(self, seen: Array, precision: Array, labels: Array | None = None) -> Array:
        """The most probable shape, given (76, 2) noisy positions and the (152, 152) precision of their noise.

        This replaces the classic clamp of each parameter to three deviations: the prior is the model's
        Gaussian, and a point on a contour can slide along it, because it is only certain across it.
        With B = `basis` and P = `precision`, it is mean + B (BᵀPB + I)⁻¹ BᵀP (seen - mean).
        The known points of `labels` count as far more precise observations, and are returned unchanged.
        """
        weighted_offsets = precision @ (seen - self.mean).ravel()
        if labels is not None:
            precision = precision + np.diag(np.isfinite(labels).ravel() / _LABEL_VARIANCE)
            weighted_offsets = weighted_offsets + np.nan_to_num(labels - self.mean).ravel() / _LABEL_VARIANCE
        normal = self.basis.T @ precision @ self.basis + np.eye(self.basis.shape[1])
        shape = self.mean + (self.basis @ dposv(normal, weighted_offsets @ self.basis)[1]).reshape(-1, 2)
        return np.asarray(shape if labels is None else np.where(np.isfinite(labels), labels, shape))

    def gain(self, precision: Array) -> Array:
        """(4 + t, 152): takes observed offsets from the mean to the parameters of their `most_likely` shape."""
        weighted = self.basis.T @ precision
        return np.asarray(dposv(weighted @ self.basis + np.eye(len(weighted)), weighted)[1])

    def completed(self, labels: Array) -> Array:
        """Fill in the NaN points of a shape in this model's frame, from the other points alone."""
        return self.most_likely(self.mean, np.zeros((labels.size, labels.size)), labels)
