"""The texture model behind the paper's RecErr: a misaligned face is one that PCA cannot reconstruct."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import Delaunay

from markovface.core.arrays import Array
from markovface.vision.asm.general import Alignment

_PIXELS_A_UNIT = 24
_VARIANCE_KEPT = 0.95
_CONTRAST = 50  # grey levels of deviation that every texture is scaled to


class TextureModel:
    """PCA of faces warped onto the mean shape, triangle by triangle."""

    def __init__(self, mean_shape: Array, faces: Sequence[Alignment]) -> None:
        mesh = Delaunay(mean_shape)
        axes = (
            np.arange(low, high, 1 / _PIXELS_A_UNIT) for low, high in zip(mesh.min_bound, mesh.max_bound, strict=True)
        )
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        triangles = mesh.find_simplex(grid)
        grid, triangles = grid[triangles >= 0], triangles[triangles >= 0]
        shares = np.einsum("nij,nj->ni", mesh.transform[triangles, :2], grid - mesh.transform[triangles, 2])
        self._mixing = np.zeros((len(grid), len(mean_shape)))  # each pixel as a weighted sum of landmarks
        np.put_along_axis(self._mixing, mesh.simplices[triangles], np.c_[shares, 1 - shares.sum(axis=1)], axis=1)

        textures = np.array([self._texture(face) for face in faces])
        self._mean = textures.mean(axis=0)
        _, singular, basis = np.linalg.svd(textures - self._mean, full_matrices=False)
        energy = np.cumsum(singular**2)
        self._basis = basis[: 1 + np.searchsorted(energy, _VARIANCE_KEPT * energy[-1])]

    def error(self, face: Alignment) -> float:
        """The root mean square of what the model leaves over, in grey levels."""
        offset = self._texture(face) - self._mean
        return float(np.sqrt(np.mean((offset - (self._basis @ offset) @ self._basis) ** 2)))

    def _texture(self, face: Alignment) -> Array:
        places = (self._mixing @ face.points).astype(np.float32)[None]
        grey = face.frame.picture.grey
        values = cv2.remap(grey, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        return np.asarray(_CONTRAST * (values - values.mean()) / (values.std() + 1e-6), np.float32)
